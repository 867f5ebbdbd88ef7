// The API server rewrites some values. A child that never equals its stored form is updated at every sync.

const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO = 10n ** 9n;

function largestUnit(amount: bigint, base: bigint, units: number): [bigint, number] {
  let unit = 0;
  for (; unit < units - 1 && amount % base === 0n; unit++) amount /= base;
  return [amount, unit];
}

/** A resource quantity as Kubernetes stores it: `0.5` is `500m`, and `1024Mi` is `1Gi`. */
export function canonicalQuantity(quantity: string | number): string {
  const parts = /^\+?(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,2})|([A-Za-z]*))$/.exec(String(quantity));
  const [, whole = "", fraction = "", exponent, suffix = ""] = parts ?? [];
  const binary = BINARY.indexOf(suffix);
  if (whole + fraction === "" || (binary < 0 && !DECIMAL.includes(suffix))) return String(quantity);

  const tens = (binary > 0 ? 0 : (DECIMAL.indexOf(suffix) - 3) * 3) + Number(exponent ?? 0) - fraction.length;
  const scaled = BigInt(whole + fraction) * 1024n ** BigInt(Math.max(binary, 0)) * NANO;
  const divisor = 10n ** BigInt(Math.max(-tens, 0));
  const nanos = (scaled * 10n ** BigInt(Math.max(tens, 0)) + divisor - 1n) / divisor;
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
const QUANTITY_MAPS = new Set(["requests", "limits"]);

/** Inside a list that is replaced whole, such as a projected volume's sources, a default must be spelled out. */
const DEFAULTS = new Map<string, object>([
  ["serviceAccountToken", { expirationSeconds: 3600 }],
  ["fieldRef", { apiVersion: "v1" }],
  ["resourceFieldRef", { divisor: "0" }],
]);

function normalizeField(key: string, value: unknown): unknown {
  if (value === null || value === undefined) return undefined;
  // An empty storage class is the one text that differs from none.
  if (value === "") return key === "storageClassName" ? value : undefined;
  if (key === "readOnly") return value || undefined;
  if (key === "sizeLimit") return canonicalQuantity(value as string);
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.length > 0 ? value.map(normalize) : undefined;
  if (DEFAULTS.has(key)) return { ...DEFAULTS.get(key), ...normalize(value) };
  if (!MAPS.has(key) && !QUANTITY_MAPS.has(key)) return normalize(value);
  const entries = Object.entries(value as Record<string, string>);
  if (entries.length === 0) return undefined;
  return MAPS.has(key) ? value : Object.fromEntries(entries.map(([name, n]) => [name, canonicalQuantity(n)]));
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
