// Settings on which `coder server` exits, or turns away the calls of this service and of provisioners.
import { checkCommand } from "../../../src/access/reserved.ts";
import { refersTo } from "../../../src/controller/control-plane-ref.ts";
import type { Result } from "../../../src/kube/conditions.ts";
import { AI_PROVIDER } from "../../../src/kube/kinds.ts";
import { objectsOf, type SyncRequest } from "../../../src/kube/protocol.ts";
import {
  about,
  ACCESS_URL,
  checkStartup,
  DERP_ENABLE,
  eachItem,
  listenerChecks,
  oneOfValues,
  servesTLS,
  type StartupCheck,
  TLS_CLIENT_AUTH,
  TLS_ENABLE,
  validSwitches,
} from "../../../src/workload/startup/checks.ts";
import { seededProviders } from "../../../src/workload/startup/seeded-providers.ts";
import { type Option, option, switchOption } from "../../../src/workload/startup/settings.ts";
import { hasTLS } from "../../../src/workload/tls.ts";
import type { Spec } from "../schema.ts";
import { coderSettings, HTTP_LISTENER } from "./container.ts";
import { type ManagedRequest, serviceURL } from "./endpoint.ts";
import { DATABASE_URL } from "./storage.ts";

const REDIRECT = switchOption("redirect-to-access-url");
const OLD_REDIRECT = switchOption("tls-redirect-http-to-https");
const GITHUB_EVERYONE = switchOption("oauth2-github-allow-everyone");
const SWITCHES = [
  REDIRECT,
  GITHUB_EVERYONE,
  switchOption("ephemeral"),
  switchOption("disable-password-auth"),
  switchOption("telemetry", { env: "CODER_TELEMETRY_ENABLE" }),
];

/** Coder answers a call to any other host, and a plain call if its access URL is HTTPS, with a redirect. */
function answersAt(url: string): StartupCheck {
  return (settings) => {
    const old = settings.on(OLD_REDIRECT) ?? settings.on({ ...OLD_REDIRECT, env: "CODER_TLS_REDIRECT_HTTP" });
    const redirect = settings.on(REDIRECT) ?? (settings.on(TLS_ENABLE) && old);
    const own = new URL(url);
    const access = URL.parse(settings.get(ACCESS_URL)?.value ?? "");
    if (access?.host === own.host && (access.protocol === "http:" || own.protocol === "https:"))
      return undefined;
    return about(
      redirect,
      `makes Coder redirect every call to ${own.origin}, where this service and provisioners reach it. Remove it, and redirect at the Ingress or load balancer.`,
    );
  };
}

const asksNoClientCertificate: StartupCheck = (settings) =>
  about(
    settings.failing(TLS_CLIENT_AUTH, (mode) => !mode.startsWith("require-")),
    "makes Coder demand a client certificate, which this service does not have. Use verify-if-given.",
  );

/** With a configuration file, an option that seems to be missing may be set there. */
function withoutConfigFile(check: StartupCheck): StartupCheck {
  return (settings) =>
    settings.get(option("config", { env: "CODER_CONFIG_PATH", short: "c" })) ? undefined : check(settings);
}

const completeOIDC: StartupCheck = (settings) => {
  const client = settings.get(option("oidc-client-id"));
  if (!client) return undefined;
  if (!settings.get(option("oidc-issuer-url")))
    return about(client, "turns on OIDC, which needs CODER_OIDC_ISSUER_URL too.");
  const keyFile = settings.get(option("oidc-client-key-file"));
  if (keyFile && settings.get(option("oidc-client-secret")))
    return about(keyFile, "cannot be set beside an OIDC client secret.");
  return settings.get(option("oidc-group-field"))
    ? undefined
    : about(settings.get(option("oidc-allowed-groups")), "needs CODER_OIDC_GROUP_FIELD too.");
};

const completeGitHub: StartupCheck = (settings) => {
  const github = (name: string) => settings.get(option(`oauth2-github-${name}`));
  const app = github("client-id") ?? github("client-secret") ?? github("enterprise-base-url");
  if (!app) return undefined;
  const limit = github("allowed-orgs") ?? github("allowed-teams");
  if (settings.on(GITHUB_EVERYONE)) return about(limit, `cannot be set beside ${GITHUB_EVERYONE.env}.`);
  const everyone = settings.get(GITHUB_EVERYONE) && !settings.off(GITHUB_EVERYONE);
  if (everyone || github("allowed-orgs")) return undefined;
  const needs = `CODER_OAUTH2_GITHUB_ALLOWED_ORGS or ${GITHUB_EVERYONE.env}`;
  return about(app, `turns on GitHub sign-in, which needs ${needs}.`);
};

/** Providers are numbered from 0, without gaps. Names without a number are left alone: newer Coders have some. */
const numberedProviders: StartupCheck = ({ environment }) => {
  const names = [...environment.keys()];
  const skips = (name: string) => {
    const [, prefix, number] = /^(CODER_(?:EXTERNAL_AUTH|GITAUTH)_)([1-9]\d{0,8})_/.exec(name) ?? [];
    return prefix && !names.some((other) => other.startsWith(`${prefix}${Number(number) - 1}_`));
  };
  const name = names.find(skips);
  return name && `${name} skips a number. Number the providers from 0, without gaps.`;
};

const completeProviders: StartupCheck = (settings) => {
  const prefixes = [...settings.environment.keys()].flatMap(
    (name) => /^CODER_EXTERNAL_AUTH_\d+_/.exec(name) ?? [],
  );
  const check = (prefix: string) =>
    about(
      settings.failing({ flag: "", env: `${prefix}ID` }, (id) => /^[a-z0-9]+(-[a-z0-9]+)*$/i.test(id)),
      "must be letters, digits and inner hyphens.",
    ) ??
    (settings.variable(`${prefix}CLIENT_ID`)
      ? undefined
      : `The provider of ${prefix}* needs ${prefix}CLIENT_ID.`);
  return [...new Set(prefixes)].map(check).find(Boolean);
};

const hasRelay: StartupCheck = (settings) =>
  settings.get(option("derp-config-url")) || settings.get(option("derp-config-path"))
    ? undefined
    : about(
        settings.off(DERP_ENABLE),
        "leaves Coder without any relay. Set CODER_DERP_CONFIG_URL or CODER_DERP_CONFIG_PATH too.",
      );

const VALUE_RULES: [Option, isValid: (value: string) => boolean, complaint: string][] = [
  [
    DATABASE_URL,
    (url) => !/^\w+:\/\//.test(url) || !/[\r\n]/.test(url),
    "has a line break. Store it without one: `echo` adds one, and `printf %s` does not.",
  ],
  [
    option("ssh-keygen-algorithm"),
    (name) => /^(ed25519|ecdsa|rsa4096)$/i.test(name),
    "must be one of ed25519, ecdsa, rsa4096.",
  ],
  [option("workspace-hostname-suffix"), (suffix) => !suffix.startsWith("."), "must not begin with a dot."],
  [
    option("ssh-config-options"),
    eachItem((each) => /\S[\s=]+\S/.test(each)),
    "must list options as KEY=VALUE.",
  ],
  [
    option("oauth2-github-allowed-teams"),
    eachItem((team) => team.includes("/")),
    "must list teams as ORGANIZATION/TEAM.",
  ],
  [
    option("external-token-encryption-keys"),
    eachItem((key) => /^[\w+/]{43}=\s*$/.test(key)),
    "must list keys of 32 bytes, each in base64.",
  ],
];

const validValues: StartupCheck = (settings) =>
  VALUE_RULES.map(([name, isValid, complaint]) => about(settings.failing(name, isValid), complaint)).find(
    Boolean,
  );

/** Coder exits if a provider that it seeds differs from a stored one of that name. */
function seedsNoneOfOurs({ parent, related }: SyncRequest): StartupCheck {
  const made = objectsOf(related, AI_PROVIDER)
    .filter((provider) => refersTo(provider, parent))
    .filter(({ status }) => (status as { providerID?: string } | undefined)?.providerID)
    .map(({ metadata }) => metadata.name);
  return (settings) => {
    const seed = seededProviders(settings).find(
      ({ name = "", uncertain }) => !uncertain && made.includes(name),
    );
    return (
      seed &&
      `${seed.setting} seeds a provider named ${seed.name}, which a CoderAIProvider has made already, so Coder would not start. Remove one of the two.`
    );
  };
}

export function checkServerStartup(request: ManagedRequest, spec: Spec): Result | undefined {
  return (
    checkCommand(spec) ??
    checkStartup(coderSettings(request, spec), [
      ...listenerChecks(HTTP_LISTENER),
      ...(hasTLS(spec) ? [servesTLS, asksNoClientCertificate] : []),
      validSwitches(SWITCHES),
      validValues,
      answersAt(serviceURL(request, spec)),
      withoutConfigFile(completeOIDC),
      withoutConfigFile(completeGitHub),
      numberedProviders,
      completeProviders,
      withoutConfigFile(hasRelay),
      oneOfValues(option("postgres-auth", { env: "CODER_PG_AUTH" }), ["password", "awsiamrds"]),
      seedsNoneOfOurs(request),
    ])
  );
}
