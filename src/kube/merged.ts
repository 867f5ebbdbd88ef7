/**
 * The same as `{ ...first, ...second, ...third }`, for code that runs in every sync. In Node 20, a literal that begins
 * with a spread and then gains a field is ten times slower to build, and slows all the code that reads it.
 */
export function merged<A, B, C = unknown>(first: A, second: B, third?: C) {
  return Object.assign({}, first, second, third);
}
