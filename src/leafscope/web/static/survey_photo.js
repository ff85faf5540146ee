// One photo of a survey, with the boxes that were counted.

import { report } from "./api.js";
import { Viewer } from "./viewer.js";

const root = document.querySelector("#photo");
const result = JSON.parse(root.dataset.result);
const viewer = new Viewer(root);
viewer.show(result.detections, ["shoot"]);
viewer.open(root.dataset.picture, result).catch(report);
