// JSON in which an integer too large for a double, such as an account's id, keeps its digits.

export function parse(text) {
  return JSON.parse(text, (_key, value, context) => {
    const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
    return isRounded ? JSON.rawJSON(context.source) : value;
  });
}

export function typeOf(value) {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (Number.isInteger(value) || JSON.isRawJSON?.(value)) return "integer";
  return typeof value;
}

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
