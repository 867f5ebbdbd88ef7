/** What a provisioner pod does in a fake Coder. Undefined if Coder turns its key away. */
export function runDaemon(coder, key, name) {
  const daemon = coder.person.connectDaemon(key, { name });
  if (!daemon) return undefined;
  let job;
  return {
    daemon,
    /** Starts a job that lasts until the daemon stops. */
    build() {
      const { organization, tags } = daemon.key;
      if (!coder.organizations.some(({ id }) => id === organization)) return;
      job = coder.person.queueJob({ organization, tags });
      coder.person.startJob(job, daemon);
    },
    stop() {
      if (job) coder.person.finishJob(job);
      daemon.stop();
    },
  };
}
