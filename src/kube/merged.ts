/**
 * The same as `{ ...first, ...second, ...third }`, for code that runs in every sync. In Node 20, a literal that begins
 * with a spread and then gains a field is ten times slower to build, and slows all the code that reads it. So this one
 * begins by naming its usual prototype. `Object.assign` would turn a large result into a slow dictionary.
 */
export function merged<A, B, C = unknown>(first: A, second: B, third?: C) {
  return { __proto__: Object.prototype, ...first, ...second, ...third } as unknown as object & A & B & C;
}
