// Preloaded into a replica under test. A connection to a name goes where ROUTES_FILE says, or fails as an unknown name.
import dns from "node:dns";
import { readFileSync } from "node:fs";
import net from "node:net";

// The service resolves a name before it connects. The route depends on the port too, so it is chosen only then.
const { lookup } = dns;
dns.lookup = (host, ...rest) => lookup(net.isIP(host) ? host : "127.0.0.1", ...rest);

const { connect } = net.Socket.prototype;

const unknownName = (host, _options, done) =>
  setImmediate(done, Object.assign(new Error(`No route to ${host}`), { code: "ENOTFOUND" }));

function routed(options) {
  if (!options?.host || net.isIP(options.host)) return options;
  const route = JSON.parse(readFileSync(process.env.ROUTES_FILE, "utf8"))[`${options.host}:${options.port}`];
  return { ...options, ...(route ?? { lookup: unknownName }) };
}

net.Socket.prototype.connect = function (first, ...rest) {
  // net.connect hands over its arguments as one marked array.
  if (Array.isArray(first)) return connect.call(this, Object.assign(first, { 0: routed(first[0]) }));
  return connect.call(this, routed(first), ...rest);
};
