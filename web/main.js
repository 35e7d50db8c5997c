import { comparisonContent } from "./comparison.js";
import { page } from "./data.js";
import { reportContent } from "./report.js";
import { Shell } from "./shell.js";

new Shell(page.kind === "report" ? reportContent : comparisonContent).start();
