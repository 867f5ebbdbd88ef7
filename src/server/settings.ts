// Every environment variable that the service reads. The reference page is generated from this table.
import { DEFAULT_POLICY, type Policy } from "../controller/hook.ts";

/** Something that whoever starts the service must correct. It is printed without a stack. */
export class SetupError extends Error {}

export interface Setting<T = unknown> {
  description: string;
  default?: string;
  /** Its name is also read in lower case. */
  anyCase?: boolean;
  /** Completes "must be …". */
  expects: string;
  /** Undefined for text that is not what it `expects`. */
  read: (text: string) => T | undefined;
}

const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"];

const path = { expects: "a file's path", read: (text: string) => text };

const flag = {
  default: "false",
  expects: "true or false",
  read: (text: string) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined),
};

function wholeNumber(least: number, most: number) {
  return {
    expects: `a whole number from ${least} to ${most}`,
    read: (text: string) => (/^\d+$/.test(text) && +text >= least && +text <= most ? +text : undefined),
  };
}

function isOrigin(text: string): boolean {
  const url = URL.parse(text);
  return !!url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !text.includes("*");
}

function origins(text: string): string[] | undefined {
  const entries = text.split(",").flatMap((entry) => entry.trim() || []);
  return entries.length > 0 && entries.every(isOrigin) ? entries : undefined;
}

/** People copy the domain from DNS configuration, where it may have a dot at either end. */
function domain(text: string): string | undefined {
  const name = text.toLowerCase().replace(/^\.|\.$/g, "");
  const isName = name.split(".").every((label) => /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(label));
  // A URL whose host ends in a number is read as an IP address.
  return isName && URL.canParse(`http://svc.${name}`) ? name : undefined;
}

function proxyURL(text: string): string | undefined {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.pathname !== "/" || url.search || url.hash)
    return undefined;
  try {
    // The user and the password are decoded for each new connection, which must not be where a bad escape shows.
    decodeURIComponent(`${url.username}:${url.password}`);
    return url.href;
  } catch {
    return undefined;
  }
}

const proxy = {
  anyCase: true,
  expects: "an http or https URL without a path, with any special character in its password percent-encoded",
  read: proxyURL,
};

export const SETTINGS = {
  HOOK_TOKEN_FILE: {
    ...path,
    description: "Required. The bearer tokens that hook routes accept, one a line. Read again on change.",
  },
  MARK_KEY_FILE: {
    ...path,
    description:
      "Required. Mark keys of at least 32 characters, one a line, the current one first. Read again on change.",
  },
  HOST: {
    description: "The address to listen on. `*` is every address, of both IPv4 and IPv6.",
    default: "127.0.0.1",
    expects: "an IP address or a host name, without a port, or *",
    read: (text) => (/^(\*|[\w.-]+|[\da-f.]*:[\da-f.]*:[\da-f.:]*)$/i.test(text) ? text : undefined),
  },
  PORT: {
    ...wholeNumber(0, 65_535),
    description: "The port for hooks, health and metrics. `0` picks a free one.",
    default: "8080",
  },
  METRICS_PORT: {
    ...wholeNumber(0, 65_535),
    description: "A second port, always plain HTTP, that serves only health and metrics.",
  },
  TLS_CERT_FILE: {
    ...path,
    description: "A PEM certificate chain. With it, `PORT` speaks HTTPS. Read again on change.",
  },
  TLS_KEY_FILE: { ...path, description: "That certificate's PEM private key. Read again on change." },
  LOG_LEVEL: {
    description: "The least level that is logged. Calls that change nothing are logged at `debug`.",
    default: "info",
    expects: `one of ${LOG_LEVELS.join(", ")}`,
    read: (text) => LOG_LEVELS.find((level) => level === text.toLowerCase()),
  },
  BODY_LIMIT_BYTES: {
    // The body becomes one string, and V8 allows none much longer.
    ...wholeNumber(1024, 500 * 1024 * 1024),
    description: "The largest hook request. A larger one is answered 413.",
    default: String(32 * 1024 * 1024),
  },
  ALLOWED_CODER_ORIGINS: {
    description:
      "The only Coder origins that the service may call. Without it, any may be, except at link-local and cloud metadata addresses.",
    expects: "origins such as https://coder.example.com, with commas between them and no path or wildcard",
    read: origins,
  },
  HTTPS_PROXY: { ...proxy, description: "The outbound proxy for external Coders with an https URL." },
  HTTP_PROXY: { ...proxy, description: "The outbound proxy for external Coders with an http URL." },
  NO_PROXY: {
    anyCase: true,
    description:
      "The domains, addresses and CIDR ranges that are called directly. The cluster's Services always are.",
    expects: "a list with commas",
    read: (text) => text,
  },
  ALLOW_EXTRA_RULES: {
    ...flag,
    description: "Whether objects may add rules of their own to their Role with `rbac.extraRules`.",
  },
  PLATFORM_USER_IDS: {
    ...flag,
    description: "Whether the platform assigns the user and group IDs of pods, as OpenShift does.",
  },
  CLUSTER_DOMAIN: {
    description: "The cluster's DNS domain. A managed Coder is called at `<name>.<namespace>.svc.<domain>`.",
    default: DEFAULT_POLICY.clusterDomain,
    expects: "a DNS name such as cluster.local",
    read: domain,
  },
} satisfies Record<string, Setting>;

type Value<S extends Setting> = S extends { default: string }
  ? NonNullable<ReturnType<S["read"]>>
  : ReturnType<S["read"]> | undefined;

export type Environment = Readonly<Record<string, string | undefined>>;
export type Settings = { [Name in keyof typeof SETTINGS]: Value<(typeof SETTINGS)[Name]> } & {
  HOOK_TOKEN_FILE: string;
  MARK_KEY_FILE: string;
};

export const HOW_TO_MAKE_FILES = `To make the two files, and keep them across restarts:
  (umask 077; openssl rand -hex 32 > hook-token; openssl rand -hex 32 > mark-key)
  export HOOK_TOKEN_FILE=hook-token MARK_KEY_FILE=mark-key`;

/** An empty variable counts as unset. Reports every fault at once, and no value: a URL can hold a password. */
export function readSettings(env: Environment): Settings {
  const given = (name: string) => env[name]?.trim() || undefined;
  const faults: string[] = [];
  const entries = Object.entries<Setting>(SETTINGS).map(([name, setting]) => {
    const text = given(name) ?? (setting.anyCase ? given(name.toLowerCase()) : undefined) ?? setting.default;
    const value = text === undefined ? undefined : setting.read(text);
    if (text !== undefined && value === undefined) faults.push(`${name} must be ${setting.expects}.`);
    return [name, value];
  });
  const settings = Object.fromEntries(entries) as Settings;

  if (!given("TLS_CERT_FILE") !== !given("TLS_KEY_FILE"))
    faults.push("TLS_CERT_FILE and TLS_KEY_FILE must be set together.");
  if (settings.METRICS_PORT && settings.METRICS_PORT === settings.PORT)
    faults.push("METRICS_PORT must differ from PORT.");
  const missing = ["HOOK_TOKEN_FILE", "MARK_KEY_FILE"].filter((name) => !given(name));
  if (missing.length > 0) faults.push(`${missing.join(" and ")} must be set.`, HOW_TO_MAKE_FILES);

  if (faults.length > 0) throw new SetupError(faults.join("\n"));
  return settings;
}

export function policyOf(settings: Settings): Policy {
  return {
    allowExtraRules: settings.ALLOW_EXTRA_RULES,
    platformUserIDs: settings.PLATFORM_USER_IDS,
    clusterDomain: settings.CLUSTER_DOMAIN,
  };
}
