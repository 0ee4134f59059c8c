// The parts of Node's and the browsers' globals that reshaping a request takes.
(host) => {
  const utf8 = { encode: (text) => host.encode(`${text}`), decode: (bytes) => host.decode(bytes.toHex()) };
  const fromBase64 = (text) => Uint8Array.fromBase64(text.replaceAll("-", "+").replaceAll("_", "/").replace(/=+$/, ""));
  const latin1 = {
    encode: (text) => Uint8Array.from(text, (character) => character.charCodeAt(0)),
    decode: (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""),
  };
  const encodings = {
    utf8,
    "utf-8": utf8,
    latin1,
    binary: latin1,
    ascii: latin1,
    hex: { encode: (text) => Uint8Array.fromHex(text), decode: (bytes) => bytes.toHex() },
    base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64() },
    base64url: { encode: fromBase64, decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }) },
  };
  function encoding(name = "utf8") {
    if (!Object.hasOwn(encodings, name.toLowerCase())) throw new TypeError(`unknown encoding ${name}`);
    return encodings[name.toLowerCase()];
  }

  class Buffer extends Uint8Array {
    static from = (value, name) => new Buffer(typeof value === "string" ? encoding(name).encode(value) : value);
    static alloc = (size) => new Buffer(size);
    static concat = (parts) => new Buffer(parts.flatMap((part) => [...part]));
    static byteLength = (value, name) => Buffer.from(value, name).length;
    static isBuffer = (value) => value instanceof Buffer;
    toString(name) {
      return encoding(name).decode(this);
    }
  }

  class TextEncoder {
    encode = (text = "") => utf8.encode(text);
  }

  class TextDecoder {
    constructor(name) {
      this.decode = (bytes) => encoding(name).decode(new Uint8Array(bytes));
    }
  }

  class URLSearchParams {
    #pairs = [];
    constructor(given = "") {
      if (typeof given === "string") this.#pairs = host.parseForm(given.replace(/^\?/, ""));
      else for (const [name, value] of Symbol.iterator in given ? given : Object.entries(given)) this.append(name, value);
    }
    get size() {
      return this.#pairs.length;
    }
    append(name, value) {
      this.#pairs.push([`${name}`, `${value}`]);
    }
    set(name, value) {
      const first = this.#pairs.findIndex(([own]) => own === name);
      this.delete(name);
      this.#pairs.splice(first < 0 ? this.size : first, 0, [`${name}`, `${value}`]);
    }
    delete(name) {
      this.#pairs = this.#pairs.filter(([own]) => own !== name);
    }
    getAll(name) {
      return this.#pairs.filter(([own]) => own === name).map(([, value]) => value);
    }
    get(name) {
      return this.getAll(name)[0] ?? null;
    }
    has(name) {
      return this.get(name) !== null;
    }
    sort() {
      this.#pairs.sort(([one], [other]) => (one > other) - (one < other));
    }
    forEach(visit) {
      for (const [name, value] of this) visit(value, name, this);
    }
    entries() {
      return this.#pairs.map((pair) => [...pair]).values();
    }
    keys() {
      return this.#pairs.map(([name]) => name).values();
    }
    values() {
      return this.#pairs.map(([, value]) => value).values();
    }
    [Symbol.iterator]() {
      return this.entries();
    }
    get [Symbol.toStringTag]() {
      return "URLSearchParams";
    }
    toString() {
      return this.#pairs.map((pair) => pair.map((part) => host.encodeField(part)).join("=")).join("&");
    }
  }

  return { Buffer, TextDecoder, TextEncoder, URLSearchParams };
};
