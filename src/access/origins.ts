// JavaScript's URL strips white space and accepts %zz, so the text is checked as written before it is parsed.
const HTTP_URL = /^https?:\/\/[^/?#@\\%\s]+([/?#]([^%\s\p{Cc}]|%[0-9a-f]{2})*)?$/iu;
const BARE_ORIGIN = /^https?:\/\/[^/?#]+\/?$/i;

/** Scheme and host in lower case, without a default port. Undefined unless it is a plain http(s) URL with a host. */
export function originOf(url: string): string | undefined {
  return HTTP_URL.test(url) ? URL.parse(url)?.origin : undefined;
}

/** The origins in a list separated by commas or white space. Undefined if there is none, or any entry is not one. */
export function parseOrigins(list: string): string[] | undefined {
  const entries = list.split(/[\s,]+/).filter(Boolean);
  const origins = entries.flatMap((entry) => (BARE_ORIGIN.test(entry) && originOf(entry)) || []);
  return origins.length > 0 && origins.length === entries.length ? origins : undefined;
}

/** It never repeats the URL, which may hold a password. */
export const BAD_URL =
  "must be an http or https URL with a host, and without user info, white space or a bad % escape";

/** One spelling for a URL that passed `originOf`, so that a trailing slash or a capital letter replaces no key. */
export function canonicalURL(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/+$/, "");
}
