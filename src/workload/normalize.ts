// The API server rewrites some values. A child that never equals its stored form is updated at every sync.

const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO = 10n ** 9n;
const MILLI_IN_NANOS = 10n ** 6n;

function largestUnit(amount: bigint, base: bigint, units: number): [bigint, number] {
  let unit = 0;
  for (; unit < units - 1 && amount % base === 0n; unit++) amount /= base;
  return [amount, unit];
}

/** Undefined for text that is no quantity. */
function parseQuantity(quantity: unknown) {
  const parts = /^\+?(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,2})|([A-Za-z]*))$/.exec(String(quantity));
  const [, whole = "", fraction = "", exponent, suffix = ""] = parts ?? [];
  const binary = BINARY.indexOf(suffix);
  if (whole + fraction === "" || (binary < 0 && !DECIMAL.includes(suffix))) return undefined;

  const tens = (binary > 0 ? 0 : (DECIMAL.indexOf(suffix) - 3) * 3) + Number(exponent ?? 0) - fraction.length;
  const scaled = BigInt(whole + fraction) * 1024n ** BigInt(Math.max(binary, 0)) * NANO;
  const divisor = 10n ** BigInt(Math.max(-tens, 0));
  return { nanos: (scaled * 10n ** BigInt(Math.max(tens, 0)) + divisor - 1n) / divisor, binary, exponent };
}

/** A quantity in billionths, so that two can be compared. */
export function nanosOf(quantity: unknown): bigint {
  return parseQuantity(quantity)?.nanos ?? 0n;
}

/** A resource quantity as Kubernetes stores it: `0.5` is `500m`, and `1024Mi` is `1Gi`. It is rounded up to `stepNanos`. */
export function canonicalQuantity(quantity: string | number, stepNanos = 1n): string {
  const parsed = parseQuantity(quantity);
  if (!parsed) return String(quantity);
  const { binary, exponent } = parsed;
  const nanos = ((parsed.nanos + stepNanos - 1n) / stepNanos) * stepNanos;
  if (nanos === 0n) return "0";
  if (binary > 0 && nanos % NANO === 0n && nanos >= 1024n * NANO) {
    const [amount, unit] = largestUnit(nanos / NANO, 1024n, BINARY.length);
    return `${amount}${BINARY[unit]}`;
  }
  const [amount, unit] = largestUnit(nanos, 1000n, DECIMAL.length);
  return exponent === undefined || unit === 3 ? `${amount}${DECIMAL[unit]}` : `${amount}e${(unit - 3) * 3}`;
}

/** Maps whose keys and values are the user's, where an empty value means something. */
const MAPS = new Set(["labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options"]);
const QUANTITY_MAPS = new Set(["requests", "limits", "overhead"]);

/** Where `false` or `0` is the same as leaving the field out. Elsewhere, as in `runAsUser`, the two differ. */
const OMITTED_IF_ZERO = new Set([
  "hostIPC",
  "hostNetwork",
  "hostPID",
  "hostPort",
  "stdin",
  "stdinOnce",
  "tty",
  "initialDelaySeconds",
  "periodSeconds",
  "timeoutSeconds",
  "successThreshold",
  "failureThreshold",
  "readOnly",
  "chapAuthDiscovery",
  "chapAuthSession",
  "partition",
  "sslEnabled",
]);

/** Inside a list that is replaced whole, such as a projected volume's sources, a default must be spelled out. */
const DEFAULTS = new Map<string, object>([
  ["serviceAccountToken", { expirationSeconds: 3600 }],
  ["podCertificate", { maxExpirationSeconds: 86_400 }],
  ["fieldRef", { apiVersion: "v1" }],
  ["resourceFieldRef", { divisor: "0" }],
]);

function normalizeField(key: string, value: unknown): unknown {
  if (value === null || value === undefined) return undefined;
  // An empty storage class is the one text that differs from none.
  if (value === "") return key === "storageClassName" ? value : undefined;
  if (OMITTED_IF_ZERO.has(key)) return value || undefined;
  if (key === "sizeLimit" || key === "divisor") return canonicalQuantity(value as string);
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.length > 0 ? value.map(normalize) : undefined;
  if (DEFAULTS.has(key)) return { ...DEFAULTS.get(key), ...normalize(value) };
  if (!MAPS.has(key) && !QUANTITY_MAPS.has(key)) return normalize(value);
  const entries = Object.entries(value as Record<string, string>).filter(([, entry]) => entry !== null);
  if (entries.length === 0) return undefined;
  if (MAPS.has(key)) return Object.fromEntries(entries);
  return Object.fromEntries(
    entries.map(([name, amount]) => [name, canonicalQuantity(amount, MILLI_IN_NANOS)]),
  );
}

/** Drops what the API server would drop, and spells quantities as it would. */
export function normalize<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  const result: Record<string, unknown> = {};
  for (const key in value) {
    const field = normalizeField(key, value[key]);
    if (field !== undefined) result[key] = field;
  }
  return result as T;
}
