import { isIP } from "node:net";

export interface TestCertificate {
  /** The private CA that signed `cert`, as a client's CA bundle. */
  readonly ca: string;
  readonly key: string;
  readonly cert: string;
}

/** A server certificate from a CA made for the occasion, so that no key is ever committed. */
export async function testCertificate(hosts = ["127.0.0.1", "localhost"]): Promise<TestCertificate> {
  // Loaded here because it is slow to load, and most users of the fake never need it.
  const { generate } = await import("selfsigned");
  const common = { keyType: "ec", algorithm: "sha256" } as const;
  const ca = await generate([{ name: "commonName", value: "Test CA" }], {
    ...common,
    extensions: [
      { name: "basicConstraints", cA: true, critical: true },
      { name: "keyUsage", keyCertSign: true, critical: true },
    ],
  });
  const altNames = hosts.map((host) =>
    isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
  );
  const server = await generate([{ name: "commonName", value: "Test server" }], {
    ...common,
    ca: { key: ca.private, cert: ca.cert },
    extensions: [{ name: "subjectAltName", altNames }],
  });
  return { ca: ca.cert, key: server.private, cert: server.cert };
}
