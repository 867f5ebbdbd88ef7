import { setFlagsFromString } from "node:v8";

/** Keeps a replica small. Node accepts none of these in NODE_OPTIONS, so call this before the first request to Coder. */
export function tuneEngine(): void {
  // Optimizing undici's HTTP parser, which is WebAssembly, takes about 30 MB for a moment.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  // Little outlives a call, so collecting the old heap sooner costs little.
  setFlagsFromString("--heap-growing-percent=30");
}
