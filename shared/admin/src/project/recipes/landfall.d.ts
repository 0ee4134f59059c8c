// Types for a transform. With `// @ts-check`, an editor checks a .js file against them.

/** What a transform is called with. */
export interface Request<Body = any> {
  /** The event's JSON, parsed, or else its text. An integer past 2^53 is a bigint. */
  body: Body;
  /** The provider's headers that Landfall stores, by their lower-case names. */
  headers: Record<string, string>;
  /** Empty. What is returned here is added to the path of the destination's URL. */
  path: string;
  /** The provider's query if it is signed, and otherwise empty. What is returned here is added to the URL's. */
  query: string;
  readonly event: Event;
}

export interface Event {
  readonly source: string;
  readonly provider: string;
  readonly id: string;
  readonly type: string;
  /** When Landfall stored it, as in 2026-05-26T12:00:00.000Z. */
  readonly received_at: string;
  /** When it happened, as the provider writes that. */
  readonly occurred_at: string | null;
}

/** What is to be sent. */
export interface Returned {
  /** Text is sent as it is, URLSearchParams as a form, and anything else as JSON. */
  body: unknown;
  /** Left out, they stay as they were. null removes one. */
  headers?: Record<string, string | number | boolean | null>;
  path?: string;
  query?: string | URLSearchParams | Record<string, string | number | boolean>;
  /** It is ignored, so that `{ ...request, body }` can be returned. */
  event?: Event;
}

/** A transform's default export. null sends nothing. */
export type Transform<Body = any> = (request: Request<Body>) => Returned | null | Promise<Returned | null>;
