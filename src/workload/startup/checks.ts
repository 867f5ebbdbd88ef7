// Settings on which more than one of Coder's commands exits, or stops answering where we and its Service call it.
import { type Result, stalled } from "../../kube/conditions.ts";
import { HTTPS_LISTENER } from "../tls.ts";
import { option, type Option, parseSwitch, type Setting, type Settings, switchOption } from "./settings.ts";

/** Returns what is wrong and how to mend it, in words. */
export type StartupCheck = (settings: Settings) => string | undefined;

export function checkStartup(settings: Settings, checks: readonly StartupCheck[]): Result | undefined {
  const complaint = checks.map((check) => check(settings)).find(Boolean);
  return complaint ? stalled("UnsupportedSetting", `${complaint} Running pods stay as they are.`) : undefined;
}

/** The sentence about a setting that was found. */
export function about(setting: Setting | undefined, complaint: string): string | undefined {
  return setting && `${setting.name} ${complaint}`;
}

export function oneOfValues(wanted: Option, values: readonly string[]): StartupCheck {
  const isValid = (value: string) => values.includes(value);
  return (settings) => about(settings.failing(wanted, isValid), `must be one of ${values.join(", ")}.`);
}

export function validSwitches(switches: readonly Option[]): StartupCheck {
  const isValid = (value: string) => parseSwitch(value) !== undefined;
  return (settings) =>
    about(switches.map((each) => settings.failing(each, isValid)).find(Boolean), "must be true or false.");
}

export const flagWithItsValue: StartupCheck = ({ args }) => {
  const flag = args.map((argument) => /^(--[\w-]+)\s/.exec(argument)?.[1]).find(Boolean);
  return (
    flag && `${flag} shares one argument with its value, so Coder would not know it. Write ${flag}=VALUE.`
  );
};

/** Only a flag without `=` can take the next argument as its value, and a switch never does. */
export const onlyFlags: StartupCheck = ({ args }) => {
  const isStray = (argument: string, index: number) =>
    /^(true|false)$/.test(argument) ||
    (!/^(-|\$\()/.test(argument) && !/^(-[^=]+|\$\(.*)$/s.test(args[index - 1] ?? ""));
  return args.some(isStray)
    ? "spec.extraArgs has an argument that belongs to no flag, on which Coder exits. Remove it, or join it to its flag with =."
    : undefined;
};

export const ACCESS_URL = option("access-url");
export const WILDCARD_URL = option("wildcard-access-url");
export const TLS_ENABLE = switchOption("tls-enable");
export const PROMETHEUS_ENABLE = switchOption("prometheus-enable");
export const DERP_ENABLE = switchOption("derp-server-enable");
export const VERBOSE = switchOption("verbose");
export const TLS_CLIENT_AUTH = option("tls-client-auth");

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const WILDCARD_HOST = new RegExp(`^\\*([-a-z0-9]*[a-z0-9])?(\\.${LABEL})+(:\\d*)?$`, "i");
export const WILDCARD_RULE =
  "must be a host name that begins with *, such as *.example.com, with no scheme or path";

export function isWildcardHost(text: string): boolean {
  return text.length <= 1024 && WILDCARD_HOST.test(text);
}

const validURLs: StartupCheck = (settings) =>
  about(
    settings.failing(ACCESS_URL, (url) => /^https?:\/\/\S+$/i.test(url)),
    "must be a URL that begins with http:// or https://, without white space or a final newline.",
  ) ??
  about(
    settings.failing(ACCESS_URL, (url) => !/^\w+:\/\/[^/]*\/+[^/]/.test(url)),
    "has a path, which Coder's agents and command line drop. Serve Coder at the root of a host.",
  ) ??
  about(
    settings.failing(option("derp-server-relay-url"), (url) => !/^[\d[][^/]*:/.test(url)),
    "must begin with http:// or https://.",
  ) ??
  about(settings.failing(WILDCARD_URL, isWildcardHost), `${WILDCARD_RULE}.`);

/** Coder reads a list as one line of CSV. One with quotes is not judged. */
export function eachItem(test: (item: string) => boolean): (list: string) => boolean {
  return (list) => list === "" || list.includes('"') || list.split(",").every(test);
}

const trustedRanges: StartupCheck = (settings) =>
  about(
    settings.failing(
      option("proxy-trusted-origins"),
      eachItem((range) => /^[\da-f:.]+\/\d+$/i.test(range)),
    ),
    "must list address ranges, such as 10.0.0.1/32.",
  );

/** Probes and the Service reach a pod on its own IP. */
export function listensOn(port: number): (address: string) => boolean {
  return (address) => address.endsWith(`:${port}`) && !/^(localhost|127\.[\d.]+|\[::1\]):/.test(address);
}

/** With TLS, the old option `address` turns the plain port off. */
function keepsPlainPort(port: number): StartupCheck {
  const address = option("address", { short: "a" });
  return (settings) =>
    about(
      settings.failing(option("http-address"), listensOn(port)) ??
        settings.failing(address, (value) => !settings.on(TLS_ENABLE) && listensOn(port)(value)),
      `moves Coder away from port ${port}, where its probes and Service reach it. Remove it, and use spec.service.port.`,
    );
}

/** For a spec with `tls`. */
export const servesTLS: StartupCheck = (settings) =>
  about(
    settings.off(TLS_ENABLE) ?? settings.failing(option("tls-address"), listensOn(HTTPS_LISTENER)),
    `moves Coder's TLS away from port ${HTTPS_LISTENER}, to which spec.tls makes its Service lead. Remove it.`,
  );

function whenTLSIsOn(check: StartupCheck): StartupCheck {
  return (settings) => (settings.on(TLS_ENABLE) ? check(settings) : undefined);
}

const certificateWithKey: StartupCheck = (settings) => {
  const [certificate, key] = [option("tls-cert-file"), option("tls-key-file")].map((each) =>
    settings.get(each),
  );
  return certificate && key
    ? undefined
    : about(certificate ?? key, "needs both a certificate file and a key file. Set the other one too.");
};

/** For `coder server` and `coder wsproxy server`, which listen for plain HTTP on `port`. */
export function listenerChecks(port: number): StartupCheck[] {
  const clientAuth = ["none", "request", "require-any", "verify-if-given", "require-and-verify"];
  return [
    flagWithItsValue,
    onlyFlags,
    validSwitches([TLS_ENABLE, PROMETHEUS_ENABLE, DERP_ENABLE, VERBOSE, switchOption("secure-auth-cookie")]),
    validURLs,
    trustedRanges,
    oneOfValues(option("samesite-auth-cookie"), ["lax", "none"]),
    keepsPlainPort(port),
    whenTLSIsOn(certificateWithKey),
    whenTLSIsOn(oneOfValues(option("tls-min-version"), ["tls10", "tls11", "tls12", "tls13"])),
    whenTLSIsOn(oneOfValues(TLS_CLIENT_AUTH, clientAuth)),
  ];
}
