import { GrowthBook, LocalStorageStickyBucketService } from "@growthbook/growthbook";
import { AnalyticsBrowser } from "@segment/analytics-next";

const server = "http://127.0.0.1:8000";
const siteKey = "SITE_KEY";
const [protocol, apiHost] = `${server}/v1`.split("://");
const delivery = { apiKey: siteKey, protocol, apiHost, deliveryStrategy: { config: { keepalive: true } } };
// With these settings, nothing is fetched from Segment or sent to it.
const cdnSettings = { integrations: { "Segment.io": delivery }, metrics: { host: apiHost, sampleRate: 0 } };

export async function visit(attributes = {}) {
  const [analytics] = await AnalyticsBrowser.load({ writeKey: siteKey, cdnSettings });
  const flags = new GrowthBook({
    apiHost: server, clientKey: siteKey,
    attributes: { ...attributes, id: analytics.user().anonymousId() },
    stickyBucketService: new LocalStorageStickyBucketService(),
    trackingCallback: (experiment, result) => analytics.track("Experiment Viewed", {
      ...flags.getAttributes(), experiment_id: experiment.key, variation_id: result.key,
      round: experiment.phase, sticky: result.stickyBucketUsed,
    }),
  });
  // A copy of the flags is kept for a week, and is used whenever a fresh one is slow to come.
  await flags.init({ timeout: 1000, cacheSettings: { maxAge: 7 * 86_400_000 } });
  await flags.refreshFeatures({ timeout: 300 });
  return { flags, analytics };
}
