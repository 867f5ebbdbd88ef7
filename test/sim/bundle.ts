// Bundles the simulator with the product. That runs faster than tsx, and is where a mutant's patch goes in.
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The source of `file` with its patches. Throws unless each applies in exactly one place. */
export function patched(file, patches) {
  let source = readFileSync(join(ROOT, file), "utf8");
  for (const { from, to } of patches.filter((patch) => patch.file === file)) {
    const parts = source.split(from);
    if (parts.length !== 2) throw new Error(`A patch applies ${parts.length - 1} times in ${file}: ${from}`);
    source = parts.join(to);
  }
  return source;
}

/** Calls `use` with the path of a bundled `worker.ts`, which is removed afterwards. */
export async function withBundle(patches, use) {
  const sources = new Map(patches.map(({ file }) => [join(ROOT, file), patched(file, patches)]));
  // Under node_modules, so that the bundle finds the packages.
  const cache = join(ROOT, "node_modules", ".cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "sim-"));
  const outfile = join(folder, "worker.mjs");
  const setup = (builder) => {
    builder.onLoad({ filter: /\.ts$/ }, ({ path }) =>
      sources.has(path) ? { contents: sources.get(path), loader: "ts" } : undefined,
    );
    // TypeBox loads much faster as part of the bundle. Any other package is loaded only if the simulator uses it.
    builder.onResolve({ filter: /^[^./]/ }, ({ path }) =>
      path.startsWith("@sinclair/typebox") ? undefined : { external: true, sideEffects: false },
    );
    // src/main.ts also lists the command line, which would load the whole HTTP server.
    builder.onResolve({ filter: /^\.\/cli\/index\.ts$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    }));
  };
  try {
    await build({
      entryPoints: [join(ROOT, "test/sim/worker.ts")],
      outfile,
      bundle: true,
      platform: "node",
      format: "esm",
      logLevel: "error",
      plugins: [{ name: "patches", setup }],
    });
    return await use(outfile);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
