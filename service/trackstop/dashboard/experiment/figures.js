// Pieces of the figures under a decision's sentence.

import { el } from "../common/dom.js";
import { count } from "../common/format.js";
import { named } from "../common/widgets.js";

export const armName = (name) => (name === null ? "–" : named(name));
export const awaited = ({ pending }) => pending > 0 && el("small", `${count(pending)} pending`);
