// The globals of a transform. Every run compiles this, so what few need is in files that load on first use.
(host, env) => {
  const { parse } = JSON;
  let parseExactly, globals;
  JSON.parse = (text, reviver) =>
    (host.arePlain(`${text}`) ? parse : (parseExactly ??= host.load("numbers")(parse)))(text, reviver);
  BigInt.prototype.toJSON = function () {
    return JSON.rawJSON(`${this}`);
  };

  const { log } = host;
  globalThis.console = { log, info: log, debug: log, warn: log, error: log };
  globalThis.process = { env };
  globalThis.addHandler = (kind, handler) => {
    if (kind === "transform") host.handler = handler;
  };
  for (const name of ["Buffer", "TextDecoder", "TextEncoder", "URLSearchParams"]) {
    Object.defineProperty(globalThis, name, {
      configurable: true,
      get: () => (globals ??= host.load("globals")(host))[name],
      set: (value) => Object.defineProperty(globalThis, name, { value, writable: true }),
    });
  }
};
