// Reads a job as JSON, and prints what GrowthBook's JavaScript SDK makes of each unit.
import { readFileSync } from "node:fs";
import { GrowthBookClient, evalCondition } from "@growthbook/growthbook";

const { payload, feature, conditions, units } = JSON.parse(readFileSync(0, "utf8"));
const client = new GrowthBookClient().initSync({ payload });
const answers = units.map((attributes, number) => {
  const { value, experimentResult } = client.evalFeature(feature, { attributes });
  const matches = evalCondition(attributes, conditions[number % conditions.length]);
  return [value, experimentResult?.bucket ?? null, matches];
});
process.stdout.write(JSON.stringify(answers));
