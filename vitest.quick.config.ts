// `npm run test:quick`: the tests for the inner loop. They need only Node, and `npm test` runs them too.
// Keep the run under 90 seconds of CPU time, so that it takes less than a minute on two cores.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: [
      "test/{docs,ledger,manifests,migrate,server,tenants}/*.test.ts",
      "test/{ai-provider,chat-model,gateway-key,mcp-server,template}/*.test.ts",
      "test/cleanup/{deletion,imports}.test.ts",
      "test/cli/{connect,manifest-files,render}.test.ts",
      "test/coder/{addresses,breaker,budget,wire}.test.ts",
      "test/control-plane/{database,external,workload}.test.ts",
      "test/pods/{mistakes,names,rights,template}.test.ts",
      "test/provisioner/{children,credentials,field,under-load}.test.ts",
      "test/workspace-proxy/{credentials,registration}.test.ts",
    ],
    exclude: ["test/**/{command-line,faults,lifecycle}.test.ts"],
    // Loading the source again for every file would take longer than the tests do.
    isolate: false,
    maxWorkers: "100%",
    testTimeout: 120_000,
  },
});
