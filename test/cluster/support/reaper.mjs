// Outlives a test process that crashes. Reads "+PID" and "-PID" lines; when its input ends, it kills the
// processes still listed and removes the folder that it was given.
import { rmSync } from "node:fs";
import { createInterface } from "node:readline";

const running = new Set();
for await (const line of createInterface({ input: process.stdin })) {
  if (line.startsWith("+")) running.add(Number(line.slice(1)));
  else running.delete(Number(line.slice(1)));
}
for (const pid of running) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}
rmSync(process.argv[2], { recursive: true, force: true, maxRetries: 5 });
