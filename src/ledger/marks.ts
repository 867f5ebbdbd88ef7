import { createHmac } from "node:crypto";

const BASE32 = "abcdefghijklmnopqrstuvwxyz234567";
/** Five bits a character: 100 bits. */
export const MARK_LENGTH = 20;

/** Whether the text has the form of a mark, whoever made it. */
export function isMark(text: string): boolean {
  return text.length === MARK_LENGTH && Array.from(text).every((letter) => BASE32.includes(letter));
}

function hmac(key: string, ...parts: string[]): Buffer {
  return createHmac("sha256", key).update(parts.join("\0")).digest();
}

/**
 * What the service derives from its mark key. The first key makes new marks and hashes; the others still
 * recognise theirs, so the key can change without stranding a create that is under way.
 */
export class Marks {
  /** Names the current key without revealing it. */
  readonly fingerprint: string;
  readonly #keys: ReadonlyMap<string, string>;

  constructor(keys: readonly [string, ...string[]]) {
    const fingerprint = (key: string) => hmac(key, "fingerprint").toString("hex", 0, 4);
    this.#keys = new Map(keys.map((key) => [fingerprint(key), key]));
    this.fingerprint = fingerprint(keys[0]);
  }

  /** Undefined if the key with that fingerprint is no longer known. */
  mark(fingerprint: string, ownerUID: string, attempt: number): string | undefined {
    const key = this.#keys.get(fingerprint);
    if (key === undefined) return undefined;
    const bytes = hmac(key, "mark", ownerUID, String(attempt)).subarray(0, MARK_LENGTH);
    return Array.from(bytes, (byte) => BASE32[byte % 32]).join("");
  }

  /** Lets any replica tell whether a value changed, and tells a reader of status nothing. `scope` is the owner's UID. */
  hash(scope: string, value: string): string {
    return this.#hash(this.fingerprint, scope, value) ?? "";
  }

  /** False too for a hash that was made under a key which is no longer known. */
  matches(hash: string | undefined, scope: string, value: string): boolean {
    return hash !== undefined && hash === this.#hash(hash.slice(0, this.fingerprint.length), scope, value);
  }

  /** False for a hash that was made under a key which is no longer known, so that nothing can match it. */
  knowsKeyOf(hash: string): boolean {
    return this.#keys.has(hash.slice(0, this.fingerprint.length));
  }

  #hash(fingerprint: string, scope: string, value: string): string | undefined {
    const key = this.#keys.get(fingerprint);
    return key && `${fingerprint}:${hmac(key, "value", scope, value).toString("hex", 0, 16)}`;
  }
}
