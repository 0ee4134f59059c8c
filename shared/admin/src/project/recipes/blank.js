// @ts-check

/** @type {import("./landfall").Transform} */
export default (request) => {
  // Return null to send nothing.
  return { ...request, body: request.body };
};
