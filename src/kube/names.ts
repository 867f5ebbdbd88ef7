// Names and labels are those of the Go operator coder-k8s, so its children can be taken over in place.

export const MANAGED_BY_LABEL = "app.kubernetes.io/managed-by";
export const MANAGED_BY = "coder-k8s";
export const INSTANCE_LABEL = "app.kubernetes.io/instance";

/** 32-bit FNV-1a of the UTF-8 bytes, as 8 hex digits. */
export function shortHash(text: string): string {
  let hash = 0x81_1c_9d_c5;
  for (const byte of Buffer.from(text)) hash = Math.imul(hash ^ byte, 0x01_00_01_93);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/** `prefix + name + suffix`; past the limit, the name is cut and its hash keeps it distinct. */
export function fitName(name: string, { prefix = "", suffix = "", limit = 63 } = {}): string {
  const room = limit - prefix.length - suffix.length;
  if (name.length <= room) return prefix + name + suffix;
  // A label of a DNS name cannot begin with the hyphen that follows.
  const stem = name.slice(0, room - 9).replace(/\.$/, "");
  return `${prefix}${stem}-${shortHash(name)}${suffix}`;
}

/** These also form selectors, which can never change. */
export function standardLabels(application: string, instance: string): Record<string, string> {
  return {
    "app.kubernetes.io/name": application,
    [INSTANCE_LABEL]: fitName(instance),
    [MANAGED_BY_LABEL]: MANAGED_BY,
  };
}

/** As kubectl's `-l` and the scale subresource take it. */
export function selectorText(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map((label) => label.join("="))
    .join(",");
}
