// Which IP addresses the service keeps away from, and which ones Coder does.
import { BlockList, isIP, isIPv6 } from "node:net";

const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");

/** An IPv4 range also matches its IPv4-mapped IPv6 addresses, and here also those that a NAT64 gateway maps. */
export function matcherOf(ranges: readonly string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const range of ranges) {
    const [network = "", bits] = range.split("/");
    list.addSubnet(network, Number(bits), familyOf(network));
    if (!isIPv6(network)) list.addSubnet(`64:ff9b::${network}`, 96 + Number(bits), "ipv6");
  }
  return (address) => list.check(address, familyOf(address));
}

/** A cloud's metadata service hands the node's credentials to whoever asks, and no Coder runs at these addresses. */
export const isLinkLocalOrMetadata = matcherOf([
  "169.254.0.0/16",
  "fe80::/10",
  // The metadata services that are not link-local.
  "100.100.100.200/32", // Alibaba Cloud
  "168.63.129.16/32", // Azure
  "192.0.0.192/32", // Oracle Cloud
  "fd00:c1::a9fe:a9fe/128", // Oracle Cloud
  "fd00:ec2::/32", // AWS, with EKS Pod Identity
  "fd20:ce::254/128", // Google Cloud
  "fd00:a9fe:a9fe::1/128", // Akamai
  "fd00:42::42/128", // Scaleway
]);

const isPrivateRange = matcherOf([
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "172.16.0.0/12",
  "192.168.0.0/16",
  "::1/128",
  "fc00::/7",
]);

/** Without the brackets of an IPv6 address, or the final dot of a name. */
export function bareHost(url: URL): string {
  return url.hostname.replaceAll(/[[\]]|\.$/g, "");
}

export function isServiceName(host: string, clusterDomain: string): boolean {
  return host.endsWith(".svc") || host.endsWith(`.svc.${clusterDomain}`);
}

/** A name without a dot is a Service of the pod's own namespace, and `.svc.` may be followed by any cluster domain. */
const PRIVATE_NAME = /^[^.]+$|^[^.]+\.[^.]+\.svc\.|\.(svc|local|localhost|internal)\.?$/;

/** Judges the URL's host as it is written. Only Coder knows what any other name resolves to for it. */
export function looksPrivate(url: string): boolean {
  const host = new URL(url).hostname.replaceAll(/[[\]]/g, "");
  return isIP(host) ? isPrivateRange(host) || isLinkLocalOrMetadata(host) : PRIVATE_NAME.test(host);
}
