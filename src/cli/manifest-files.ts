// Reads files as `kubectl apply -f` does. No fault quotes a file: any line of it can be a secret.
import { createReadStream } from "node:fs";
import {
  type Document,
  type ErrorCode,
  isCollection,
  isMap,
  isNode,
  LineCounter,
  parseAllDocuments,
} from "yaml";
import type { Manifest } from "../kube/objects.ts";
import { BadMerge, KUBECTL_SCHEMA } from "./kubectl-yaml.ts";

export const MAX_FILE_BYTES = 4 * 1024 * 1024;
const MAX_ALIASES = 10_000;
const MAX_DEPTH = 100;

export interface ManifestDocument {
  /** It has an `apiVersion`, a `kind` and a `metadata` object. Nothing else has been checked. */
  manifest: Manifest;
  /** Puts file, line and document before a fault of the form `spec.field: complaint`. */
  locate: (fault: string) => string;
}

interface ManifestFiles {
  documents: ManifestDocument[];
  faults: string[];
}

class Unreadable extends Error {}

const FILE_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "is a folder; name the files in it",
  EACCES: "may not be read",
  ERR_ENCODING_INVALID_ENCODED_DATA: "is not UTF-8 text; save it as UTF-8",
};

const SYNTAX_FAULTS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes begins no known escape",
  BAD_INDENT: "the indentation is wrong, or a bracket is not closed",
  BAD_SCALAR_START: "a value that begins with this character needs quotes",
  BLOCK_AS_IMPLICIT_KEY: 'the indentation is wrong, or a value that holds ": " needs quotes',
  DUPLICATE_KEY: "this key appears twice",
  MISSING_CHAR: "a quote, colon, comma, dash or space is missing",
  MULTILINE_IMPLICIT_KEY: "a key lacks its colon, or the space after it",
  RESOURCE_EXHAUSTION: "it is nested too deeply",
  TAB_AS_INDENT: "it is indented with a tab; use spaces",
};

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
    bytes += chunk.length;
    if (bytes > MAX_FILE_BYTES) throw new Unreadable(`is larger than ${MAX_FILE_BYTES} bytes; split it`);
    chunks.push(chunk);
  }
  return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
}

/** Copies out what aliases share, up to the size limit of a file, and drops null fields as the API server does. */
function expand(value: unknown, allowance: { left: number }, depth = 0): unknown {
  allowance.left -= typeof value === "string" ? value.length + 1 : 1;
  if (allowance.left < 0) throw new Unreadable(`aliases expand the file past ${MAX_FILE_BYTES} bytes`);
  if (depth > MAX_DEPTH) throw new Unreadable(`is nested more than ${MAX_DEPTH} levels deep`);
  if (Number.isNaN(value)) throw new Unreadable("holds .inf or .nan, which JSON cannot; quote it");
  const inner = (item: unknown) => expand(item, allowance, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  if (!isObject(value)) return value;
  const fields = Object.entries(value).map(([key, field]) => [inner(key), inner(field)]);
  return Object.fromEntries(fields.filter(([, field]) => field !== null));
}

function contentsOf(document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (error) {
    if (error instanceof BadMerge) throw new Unreadable("`<<` takes a mapping or a list of mappings");
    if (!(error instanceof ReferenceError)) throw error;
    throw new Unreadable(
      error.message.startsWith("Excessive")
        ? `aliases expand more than ${MAX_ALIASES} times`
        : "an alias has no anchor before it in this document; quote a value that begins with *",
    );
  }
}

/** Where the field that a fault names is written, or else the nearest field around it. */
function offsetOf(document: Document, fault: string): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of fault.split(": ", 1)[0]?.match(/[^.[\]]+/g) ?? []) {
    if (!isCollection(node)) break;
    const key = isMap(node) ? node.items.find((pair) => String(pair.key) === step)?.key : undefined;
    node = node.get(step, true);
    const written = key ?? node;
    if (isNode(written)) offset = written.range?.[0] ?? offset;
  }
  return offset;
}

function collect(value: unknown, locate: ManifestDocument["locate"], found: ManifestFiles): void {
  if (!isObject(value)) return void found.faults.push(locate("is not an object with apiVersion and kind"));
  const { kind, items, metadata = {} } = value;
  const faults = ["apiVersion", "kind"]
    .filter((field) => typeof value[field] !== "string" || !value[field])
    .map((field) => `${field}: is required, as a string`);
  if (!isObject(metadata)) faults.push("metadata: expected object");
  if (kind === "List" && !Array.isArray(items ?? [])) faults.push("items: expected array");

  if (faults.length > 0) found.faults.push(...faults.map(locate));
  else if (String(kind).endsWith("List") && Array.isArray(items))
    for (const [index, item] of items.entries())
      collect(item, (fault) => locate(`items[${index}]${isObject(item) ? "." : ": "}${fault}`), found);
  else found.documents.push({ manifest: { ...value, metadata } as Manifest, locate });
}

export function parseManifests(text: string, file: string): ManifestFiles {
  const found: ManifestFiles = { documents: [], faults: [] };
  const lineCounter = new LineCounter();
  const allowance = { left: MAX_FILE_BYTES };
  const options = { ...KUBECTL_SCHEMA, lineCounter, prettyErrors: false, logLevel: "silent" } as const;
  // YAML ends a line at a lone CR too, and the library does not.
  const documents = parseAllDocuments(text.replaceAll(/\r\n?/g, "\n"), options);
  for (const [index, document] of documents.entries()) {
    const at = (offset: number) => `${file}:${lineCounter.linePos(offset).line}: document ${index + 1}`;
    const locate = (fault: string) => `${at(offsetOf(document, fault))}: ${fault}`;
    const [error] = document.errors;
    if (error) {
      const cause = SYNTAX_FAULTS[error.code] ?? error.code.toLowerCase().replaceAll("_", " ");
      found.faults.push(`${at(error.pos[0])}: is not valid YAML or JSON: ${cause}`);
      continue;
    }
    try {
      const value = expand(contentsOf(document), allowance);
      if (value !== null) collect(value, locate, found);
    } catch (fault) {
      if (!(fault instanceof Unreadable)) throw fault;
      found.faults.push(locate(fault.message));
      if (allowance.left < 0) break;
    }
  }
  return found;
}

async function readFile(path: string): Promise<ManifestFiles> {
  const file = path === "-" ? "(stdin)" : path;
  try {
    return parseManifests(await readText(path), file);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!code && !(error instanceof Unreadable)) throw error;
    return { documents: [], faults: [`${file}: ${FILE_FAULTS[code ?? ""] ?? message}`] };
  }
}

/** Every object in the files, of any kind, in order, and every fault. `-` is standard input. */
export async function readManifests(paths: readonly string[]): Promise<ManifestFiles> {
  const files: ManifestFiles[] = [];
  for (const path of new Set(paths)) files.push(await readFile(path));
  return { documents: files.flatMap((file) => file.documents), faults: files.flatMap((file) => file.faults) };
}
