const MARKER = "[REDACTED]";

/** Replaces each secret, in every encoding that a server is likely to echo it in. Safe to apply twice. */
export function redact(text: string, secrets: readonly string[]): string {
  // Marking first and replacing afterwards leaves no remainder where two secrets overlap.
  const hidden = new Uint8Array(text.length);
  for (const form of new Set([MARKER, ...secrets.flatMap(echoedForms)])) {
    if (form === "") continue;
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) {
      hidden.fill(1, at, at + form.length);
    }
  }
  let result = "";
  for (let at = 0; at < text.length; at++) {
    if (!hidden[at]) result += text.charAt(at);
    else if (!hidden[at - 1]) result += MARKER;
  }
  return result;
}

function echoedForms(secret: string): string[] {
  // Coder trims some secrets before it stores them.
  const trimmed = secret.trim();
  return trimmed === secret ? encodings(secret) : [...encodings(secret), ...encodings(trimmed)];
}

function encodings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const base64 = bytes.toString("base64");
  const base64URL = bytes.toString("base64url");
  const json = JSON.stringify(secret).slice(1, -1);
  const component = encodeURIComponent(bytes.toString());
  const strict = component.replace(/[!'()*]/g, (character) => `%${hex(character).toUpperCase()}`);
  return [
    secret,
    base64,
    base64.replaceAll("=", ""),
    base64URL,
    base64URL.padEnd(base64.length, "="),
    component,
    // Go's escapes for a query and for a path segment.
    strict.replaceAll("%20", "+"),
    strict.replace(/%(24|26|2B|3A|3D|40)/g, (escape) => decodeURIComponent(escape)),
    json,
    // Go's JSON encoder escapes these too.
    json.replace(/[<>&\u2028\u2029]/g, (character) => `\\u${hex(character).padStart(4, "0")}`),
  ];
}

const hex = (character: string) => character.charCodeAt(0).toString(16);
