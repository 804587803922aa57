// The fields that say who takes part, and how the results may be divided.

import { AS_CONDITION } from "../../common/conditions.js";
import { AS } from "../../common/typed.js";

export function audienceFields({ text, percent }, hasVariants) {
  const hasLayer = (choices) => choices.layer.trim() !== "";
  const edge = { as: AS.largePercent, when: hasLayer, required: true };
  return [
    text("Only visitors for whom", "/audience", {
      as: AS_CONDITION,
      placeholder: "Everyone",
      spellcheck: "false",
      hint: "Such as: country = DE, AT; age >= 18",
    }),
    percent("Share of visitors in the test", "/coverage", {
      large: true,
      placeholder: 100,
      hint: "It can be changed later.",
    }),
    text("Divide the results by", "/segments", {
      as: AS.names,
      when: hasVariants,
      placeholder: "Nothing",
      hint: "Attributes such as device, country. Each is recorded when a visitor is enrolled.",
    }),
    text("Layer", "/layer/id", {
      name: "layer",
      placeholder: "None",
      hint: "Tests in different parts of one layer share no visitor.",
    }),
    text("Its part starts at", "/layer/from", { ...edge, value: 0 }),
    text("Its part ends at", "/layer/to", { ...edge, value: 50 }),
  ];
}
