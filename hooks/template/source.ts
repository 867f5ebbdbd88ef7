// Gathers a template's files from its spec and ConfigMaps, and packs them.
import { createHash } from "node:crypto";
import { pack } from "tar-stream";
import { reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import type { ConfigMap } from "../../src/kube/objects.ts";
import type { Spec } from "./schema.ts";

/** Coder's own limit. A build's job must carry the archive together with the workspace's state. */
export const MAX_ARCHIVE_BYTES = 1024 * 1024;
const BLOCK_BYTES = 512;
const MAX_PATH_BYTES = 255;

/** Contents by path, in the order of the paths. */
export type Files = ReadonlyMap<string, Buffer>;
export type FindConfigMap = (name: string) => ConfigMap | undefined;
export type Source = { files: Files; fault?: undefined } | { files?: undefined; fault: Result };

interface Entry {
  path: string;
  bytes: Buffer;
  /** Where the spec has it, for messages. */
  origin: string;
}

export const invalidSource = (message: string) => stalled("InvalidSource", message);
const quoted = (path: string) => JSON.stringify(path.slice(0, MAX_PATH_BYTES));

function entriesOf(
  data: Record<string, string> | undefined,
  encoding: BufferEncoding,
  origin: string,
  folder = "",
) {
  return Object.entries(data ?? {}).map(([key, text]): Entry => ({
    path: folder ? `${folder}/${key}` : key,
    bytes: Buffer.from(text, encoding),
    origin,
  }));
}

function flawOfPath(path: string): string | undefined {
  const parts = path.split("/");
  if (path.startsWith("/") || parts.includes(".."))
    return "leaves the archive. Give a relative path without `..`";
  if (/[\\\p{Cc}]/u.test(path)) return "has a backslash or a control character. Separate folders with `/`";
  if (["", "."].includes(parts.at(-1) ?? "")) return "names no file. Give the file's name";
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `is over ${MAX_PATH_BYTES} bytes long. Shorten it`;
  // Coder passes every variable on Terraform's command line, which outranks these files.
  if (/^(terraform|[^/]*\.auto)\.tfvars(\.json)?$/.test(normalized(path)))
    return "would be ignored by Coder. Move its values to spec.variables";
  if (/\.tfstate(\.backup)?$/.test(path)) return "is Terraform's state, which can hold secrets. Leave it out";
  return undefined;
}

function normalized(path: string): string {
  const parts = path.split("/");
  return parts.filter((part) => part !== "" && part !== ".").join("/");
}

/** Every folder on the way to these paths, with its final slash. */
function foldersOf(paths: Iterable<string>): Set<string> {
  return new Set(
    [...paths].flatMap((path) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1))),
  );
}

/** Each file and folder has a header, each file is padded to whole blocks, and two blocks end the archive. */
function flawOfSize(entries: Entry[], folders = 0): string | undefined {
  const blocks = entries.reduce(
    (sum, { bytes }) => sum + 1 + Math.ceil(bytes.length / BLOCK_BYTES),
    folders + 2,
  );
  if (blocks * BLOCK_BYTES <= MAX_ARCHIVE_BYTES) return undefined;
  const { path, bytes } = entries.reduce((largest, each) =>
    each.bytes.length > largest.bytes.length ? each : largest,
  );
  return (
    `The source's archive would be over Coder's limit of ${MAX_ARCHIVE_BYTES} bytes. Its largest file is ` +
    `${quoted(path)}, with ${bytes.length} bytes. Leave files out, or fetch them while the workspace builds.`
  );
}

function flawOfWhole(byPath: ReadonlyMap<string, Entry>): string | undefined {
  const paths = [...byPath.keys()];
  const folders = foldersOf(paths);
  const clash = paths.find((path) => folders.has(`${path}/`));
  if (clash) return `The path ${quoted(clash)} is both a file and a folder. Rename one of them.`;
  if (!paths.some(isRootModule))
    return "spec.source has no .tf file in its top folder. Add one, such as main.tf.";
  return flawOfSize([...byPath.values()], folders.size);
}

/** Terraform reads the top folder's files, except hidden ones. */
export function isRootModule(path: string): boolean {
  return /^[^/.][^/]*\.tf(\.json)?$/.test(path);
}

export function gatherSource({ files, configMaps = [] }: Spec["source"], find: FindConfigMap): Source {
  const refuse = (message: string) => ({ fault: invalidSource(message) });
  const given = [entriesOf(files, "utf8", "spec.source.files")];
  for (const { name, path } of configMaps) {
    // A source that is too large already is not read any further.
    if (flawOfSize(given.flat())) break;
    const found = find(name);
    // It is usually applied together with the object, and may be a moment behind it.
    if (!found) {
      const message = `ConfigMap ${name} (spec.source.configMaps) does not exist. Create it in this namespace.`;
      return { fault: reconciling("SourceNotFound", message) };
    }
    const origin = `ConfigMap ${name}`;
    given.push(
      entriesOf(found.data, "utf8", origin, path),
      entriesOf(found.binaryData, "base64", origin, path),
    );
  }
  const tooLarge = flawOfSize(given.flat());
  if (tooLarge) return refuse(tooLarge);

  const byPath = new Map<string, Entry>();
  for (const entry of given.flat()) {
    const flaw = flawOfPath(entry.path);
    if (flaw) return refuse(`The path ${quoted(entry.path)} in ${entry.origin} ${flaw}.`);
    const path = normalized(entry.path);
    const earlier = byPath.get(path);
    if (earlier)
      return refuse(
        `The path ${quoted(path)} comes from both ${earlier.origin} and ${entry.origin}. Keep one of them.`,
      );
    byPath.set(path, entry);
  }
  const flaw = flawOfWhole(byPath);
  if (flaw) return refuse(flaw);
  const sorted = [...byPath].sort(([left], [right]) => (left < right ? -1 : 1));
  return { files: new Map(sorted.map(([path, { bytes }]) => [path, bytes])) };
}

export function digestOf(files: Files): string {
  const digest = createHash("sha256");
  for (const [path, bytes] of files) digest.update(`${path}\0${bytes.length}\0`).update(bytes);
  return digest.digest("hex");
}

/** The same files always give the same bytes, so Coder stores them once. */
export async function archiveOf(files: Files): Promise<Buffer> {
  const archive = pack();
  const mtime = new Date(0);
  // Coder's provisioner makes no folder that lacks an entry of its own.
  for (const name of foldersOf(files.keys())) archive.entry({ name, type: "directory", mode: 0o755, mtime });
  // A ConfigMap keeps no file modes, so a script is known by its first line.
  for (const [name, bytes] of files)
    archive.entry({ name, mode: bytes.toString("latin1", 0, 2) === "#!" ? 0o755 : 0o644, mtime }, bytes);
  archive.finalize();
  const chunks: Uint8Array[] = [];
  for await (const chunk of archive) chunks.push(chunk as Uint8Array);
  return Buffer.concat(chunks);
}
