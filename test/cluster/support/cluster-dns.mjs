// Preloaded into a replica under test, so that in that one process every in-cluster name leads to loopback.
import dns from "node:dns";

const { lookup } = dns;
dns.lookup = (host, ...rest) => lookup(host.endsWith(".svc.cluster.local") ? "127.0.0.1" : host, ...rest);
