// PostgreSQL refuses to run as root, so a test that runs as root starts the real programs as "nobody".
import { chownSync, mkdirSync } from "node:fs";

export const IS_ROOT = process.getuid?.() === 0;

// Not the image's user 1000, because initdb needs a user that this machine knows by name.
const NOBODY = 65534;

/** The command for an unprivileged user, who is also in these groups. */
export function unprivileged(command: string[], groups: number[] = []): string[] {
  if (!IS_ROOT) return command;
  const user = [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, `--groups=${[NOBODY, ...groups].join()}`];
  return ["setpriv", ...user, ...command];
}

/** Makes a folder that belongs to that user. */
export function unprivilegedFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  if (IS_ROOT) chownSync(path, NOBODY, NOBODY);
  return path;
}
