// Which fields apply. Each of these is a function of the form's choices.

import { kindsChosen, METHODS, suits } from "../../kinds/registry.js";
import { startOf } from "../../kinds/starts.js";
import * as usual from "./usual.js";

export const goalOf = (choices) => kindsChosen(choices).goal;
export const compares = (choices) => goalOf(choices).compares;
export const isLive = (choices) => goalOf(choices).live;
export const isRange = (choices) => startOf(choices).isRange === true;
export const hasList = (choices) => !isRange(choices);
export const hasVariants = (choices) => isLive(choices) && hasList(choices);
export const hasRules = (choices) => isTest(choices) && hasList(choices);
export const isTest = (choices) => kindsChosen(choices).method.tests;
export const hasMethods = ({ goal }) => METHODS.filter((method) => suits(method, goal)).length > 1;
export const familyIs = (name) => (choices) => choices.family === name;
export const hasWindow = (choices) =>
  isLive(choices) && ["window", "events"].includes(choices.arrival);
export const isPosted = (choices) => hasWindow(choices) && !usual.isFed(choices);
export const canEarn = (choices) => hasVariants(choices) && goalOf(choices).canEarn === true;
export const earns = (choices) => canEarn(choices) && choices.priority === "earn";
export const takesCovariate = (choices) => hasVariants(choices) && !usual.isFed(choices);
export const takesHistory = (choices) =>
  hasVariants(choices) && usual.isFed(choices) && ["bernoulli", "bounded"].includes(choices.family);
const isSpreadUnknown = ({ family, sd }) =>
  ["bounded", "numeric"].includes(family) || (family === "gaussian" && sd === "");
export const needsSpread = (choices) => hasList(choices) && isSpreadUnknown(choices);
export const asksBuyers = (choices) => needsSpread(choices) && usual.isRevenue(choices);
export const hasCovariate = (choices) =>
  takesCovariate(choices) && choices["covariate-high"] !== "";
