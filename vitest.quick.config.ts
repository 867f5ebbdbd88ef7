// `npm run test:quick`: the tests for the inner loop. They need only Node, and `npm test` runs them too.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [
      "test/{cluster,contract,demo,sim,slow,upgrade}/**",
      "test/**/{command-line,faults,lifecycle,package}.test.ts",
    ],
    // Loading the source again for every file would take longer than the tests do.
    isolate: false,
    maxWorkers: "100%",
    testTimeout: 120_000,
  },
});
