// What the files of calls share.
export const UNKNOWN_ID = "11111111-2222-4333-a444-555555555555";

export const pick = (object, ...names) => Object.fromEntries(names.map((name) => [name, object[name]]));

/** For a result that holds only IDs and secrets. */
export const succeeds = (call) => call.then(() => "succeeded");
