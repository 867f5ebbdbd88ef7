/** What a provisioner pod does in a fake Coder. Undefined if Coder turns its key away. */
export function runDaemon(coder, key, name) {
  const daemon = coder.person.connectDaemon(key, { name });
  if (!daemon) return undefined;
  let job;
  return {
    daemon,
    /** Starts a job that lasts until the daemon stops. */
    build(waiting) {
      const { organization, tags } = daemon.key;
      if (!coder.organizations.some(({ id }) => id === organization)) return undefined;
      job = waiting ?? coder.person.queueJob({ organization, tags });
      coder.person.startJob(job, daemon);
      return job;
    },
    isBuilding: () => job?.status === "running",
    stop() {
      if (job) coder.person.finishJob(job);
      daemon.stop();
    },
  };
}
