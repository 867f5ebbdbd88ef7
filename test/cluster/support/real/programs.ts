// The real Coder, and the programs that it would otherwise download.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { CACHE, installFromCondaForge, isFound } from "../programs.ts";

export const CODER_BIN = process.env.CODER_BIN ? resolve(process.env.CODER_BIN) : "";

/** Holds `bin/postgres` and `bin/terraform`. */
export const TOOLS = join(CACHE, "coder");

// Coder's built-in database is PostgreSQL 13, and Coder erases a data directory of any other version.
const PACKAGES = ["postgresql=13", "terraform"];

const hasTools = () => ["postgres", "terraform"].every((name) => existsSync(join(TOOLS, "bin", name)));

/** Why no real Coder can start on this machine, if none can. */
export function coderObstacle(): string | undefined {
  if (!CODER_BIN) return "CODER_BIN does not name a real Coder";
  // Each pod gets an address of its own in 127.0.0.0/8, which other systems do not route.
  if (process.platform !== "linux") return "The real Coder is run on Linux only";
  if (!hasTools() && !isFound("micromamba")) return `No micromamba to install ${PACKAGES.join(" and ")} with`;
  return undefined;
}

export async function installTools(): Promise<void> {
  if (!hasTools()) await installFromCondaForge(TOOLS, PACKAGES);
}
