import { readFile } from "node:fs/promises";
import type { Logger } from "pino";
import { SetupError } from "./settings.ts";

export interface Watcher {
  log: Logger;
  everyMs: number;
  stop: AbortSignal;
  onRead: (setting: string, usable: boolean) => void;
}

interface Files<T> {
  /** The variable that names the files. */
  setting: string;
  paths: string[];
  /** Throws for contents that cannot be used, and never quotes them. */
  parse: (...contents: string[]) => T;
  /** Added to the message that refuses a start. */
  advice?: string;
}

interface Watched<T> {
  current: T;
  onChange?: (value: T) => void;
}

/**
 * Keeps the last usable value of some files. It reads them by path on a timer, since change events follow the
 * old file when Kubernetes swaps a volume's symlink.
 */
export async function watchFiles<T>(files: Files<T>, watcher: Watcher): Promise<Watched<T>> {
  const { setting, paths, parse, advice } = files;
  const { log, everyMs, stop, onRead } = watcher;
  let seen: string | undefined;
  let lastFault: string | undefined;

  async function readIfChanged(): Promise<T | undefined> {
    const contents = await Promise.all(paths.map((path) => readFile(path, "utf8")));
    const joined = contents.join("\0");
    if (joined === seen) return undefined;
    const value = parse(...contents);
    seen = joined;
    return value;
  }

  async function refresh(): Promise<void> {
    if (stop.aborted) return;
    let fault: string | undefined;
    try {
      const value = await readIfChanged();
      if (value !== undefined) {
        watched.onChange?.(value);
        watched.current = value;
      }
      if (value !== undefined || lastFault) log.info({ setting }, "File read again");
    } catch (error) {
      fault = (error as Error).message;
      if (fault !== lastFault) log.error({ setting, fault }, "File unusable; keeping its last good contents");
    }
    lastFault = fault;
    onRead(setting, fault === undefined);
    setTimeout(refresh, everyMs).unref();
  }

  const first = await readIfChanged().catch((error: Error) => {
    throw new SetupError(`${setting} (${paths.join(", ")}): ${error.message}\n${advice ?? ""}`.trim());
  });
  const watched: Watched<T> = { current: first as T };
  onRead(setting, true);
  setTimeout(refresh, everyMs).unref();
  return watched;
}
