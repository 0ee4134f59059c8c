// Keeps the digits of numbers that a double would change. An integer past 2^53 becomes a BigInt, and any other that a
// double cannot hold a Decimal. The rest differ only in spelling, as 10.50 does. They stay numbers, and the spelling is
// found again when one is written out: by its place, else by its key, else by its value.
(parse) => {
  const { stringify, rawJSON } = JSON;
  const byPlace = new WeakMap();
  const byValue = new Map();
  const isObject = (value) => typeof value === "object" && value !== null;
  const digits = (source) => source.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

  class Decimal extends Number {
    #source;
    constructor(source) {
      super(source);
      this.#source = source;
    }
    toString() {
      return this.#source;
    }
    toJSON() {
      return rawJSON(this.#source);
    }
  }

  function revive(holder, key, value, source) {
    if (typeof value !== "number" || source === undefined) return value;
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(source)) return BigInt(source);
    if (source === `${value}`) return value;
    if (digits(source) !== digits(`${value}`)) return new Decimal(source);
    byPlace.set(holder, byPlace.get(holder) ?? new Map()).get(holder).set(key, source);
    if (!byValue.has(value)) byValue.set(value, { sources: new Set(), byKey: new Map(), isRead: false });
    return value;
  }

  // Notes every spelling of such a value, the usual one too.
  function note(holder) {
    for (const key of Object.keys(holder)) {
      const value = holder[key];
      const known = byValue.get(value);
      if (isObject(value)) note(value);
      if (!known) continue;
      const places = byPlace.set(holder, byPlace.get(holder) ?? new Map()).get(holder);
      const source = places.set(key, places.get(key) ?? `${value}`).get(key);
      known.sources.add(source);
      known.byKey.set(key, (known.byKey.get(key) ?? new Set()).add(source));
      if (!Number.isInteger(value) || Array.isArray(holder)) known.isRead = true;
      else if (source !== `${value}`) watch(holder, key, value, known);
    }
  }

  // A count of 2 must not come out as 2.00 because the body has such a price somewhere.
  function watch(holder, key, value, known) {
    Object.defineProperty(holder, key, {
      get: () => ((known.isRead = true), value),
      set: (next) => Object.defineProperty(holder, key, { value: next, writable: true }),
    });
  }

  function spell(holder, key, value, stillAtTheirKeys) {
    const known = byValue.get(value);
    const own = byPlace.get(holder)?.get(key);
    if (own !== undefined && Number(own) === value) return rawJSON(own);
    const hasMoved = known.isRead && !(Number.isInteger(value) && stillAtTheirKeys.has(value));
    const sources = [...(known.byKey.get(key) ?? (hasMoved ? known.sources : []))];
    return sources.length === 1 ? rawJSON(sources[0]) : value;
  }

  JSON.stringify = (root, replacer, space) => {
    if (Array.isArray(replacer)) return stringify(root, replacer, space);
    const stillAtTheirKeys = new Set();
    let hasOthers = false;
    const write = () =>
      stringify(
        root,
        function (key, given) {
          const value = typeof replacer === "function" ? replacer.call(this, key, given) : given;
          const known = byValue.get(value);
          if (!known) return value;
          if (known.byKey.has(key)) stillAtTheirKeys.add(value);
          else hasOthers ||= Number.isInteger(value);
          return spell(this, key, value, stillAtTheirKeys);
        },
        space,
      );
    const text = write();
    // Only now is it known which of them have stayed.
    return hasOthers && stillAtTheirKeys.size > 0 ? write() : text;
  };

  return (text, reviver) => {
    const root = parse(text, function (key, given, context) {
      const value = revive(this, key, given, context.source);
      return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
    });
    if (byValue.size > 0 && isObject(root)) note(root);
    return root;
  };
};
