// Which outbound proxy, if any, a request to Coder goes through. NO_PROXY is read as Go reads it, so that one value
// serves both this service and Coder's own programs.
import { isIP, isIPv6 } from "node:net";
import { bareHost, isServiceName, matcherOf } from "./addresses.ts";

export interface ProxySettings {
  readonly httpProxy?: string;
  readonly httpsProxy?: string;
  readonly noProxy?: string;
  readonly clusterDomain: string;
}

/** The proxy's URL, or undefined for a direct connection. */
export type ProxyFor = (url: string) => string | undefined;

type HostRule = (host: string) => boolean;

function addressRule(address: string, bits: number | undefined): HostRule {
  const allBits = isIPv6(address) ? 128 : 32;
  const covers = matcherOf([`${address}/${Math.min(bits ?? allBits, allBits)}`]);
  return (host) => isIP(host) !== 0 && covers(host);
}

/** `example.com` covers that name and those under it. `.example.com` and `*.example.com` cover only the latter. */
function hostRule(pattern: string): HostRule {
  if (pattern === "*") return () => true;
  const [, address = "", bits] = /^\[?([^\]/]*)\]?(?:\/(\d+))?$/.exec(pattern) ?? [];
  if (isIP(address)) return addressRule(address, bits === undefined ? undefined : Number(bits));
  const name = pattern.replace(/^\*\./, ".").replace(/\.$/, "");
  return (host) => host === name || host.endsWith(name.startsWith(".") ? name : `.${name}`);
}

function exemption(entry: string): (host: string, port: string) => boolean {
  const [, pattern = entry, onlyPort] = (!isIPv6(entry) && /^([^/]+):(\d+)$/.exec(entry)) || [];
  const covers = hostRule(pattern);
  return (host, port) => (onlyPort ?? port) === port && covers(host);
}

export function proxyRules({ httpProxy, httpsProxy, noProxy = "", clusterDomain }: ProxySettings): ProxyFor {
  const exemptions = (noProxy.toLowerCase().match(/[^\s,]+/g) ?? []).map(exemption);
  return (text) => {
    const url = new URL(text);
    const [proxy, defaultPort] = url.protocol === "https:" ? [httpsProxy, "443"] : [httpProxy, "80"];
    const host = bareHost(url);
    // Every managed Coder has such a name, and its tokens and passwords must not leave the cluster.
    if (!proxy || isServiceName(host, clusterDomain)) return undefined;
    return exemptions.some((exempts) => exempts(host, url.port || defaultPort)) ? undefined : proxy;
  };
}
