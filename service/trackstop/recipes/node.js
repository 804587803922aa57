import { GrowthBookClient } from "@growthbook/growthbook";
import { Analytics } from "@segment/analytics-node";

const server = process.env.TRACKSTOP_URL ?? "http://127.0.0.1:8000";
const siteKey = process.env.TRACKSTOP_SITE_KEY ?? "SITE_KEY";
export const analytics = new Analytics({
  host: server, path: `${new URL(server).pathname.replace(/\/$/, "")}/v1/batch`,
  writeKey: process.env.TRACKSTOP_API_KEY,
});
const client = new GrowthBookClient({ apiHost: server, clientKey: siteKey });
await client.init({ timeout: 1000, pollingInterval: 30_000 });

// `session` is any object that you keep for this visitor. It remembers their arms.
export function visit(visitor, session, attributes = {}) {
  const id = String(visitor ?? "");
  return client.createScopedInstance({
    attributes: { ...attributes, id },
    stickyBucketAssignmentDocs: session.arms,
    saveStickyBucketAssignmentDoc: async (doc) => { session.arms = { [`id||${id}`]: doc }; },
    trackingCallback: (experiment, result) => analytics.track({
      anonymousId: id, event: "Experiment Viewed",
      properties: {
        ...attributes, id, experiment_id: experiment.key, variation_id: result.key,
        round: experiment.phase, sticky: result.stickyBucketUsed,
      },
    }),
  });
}
