import { mountAppearance } from "./page/appearance";
import { mountExamples } from "./page/examples";
import { mountInputs } from "./page/inputs";
import { mountLabels } from "./page/labels";
import { mountRun } from "./page/run";
import { mountSave } from "./page/save";
import { mountToolbar } from "./page/toolbar";
import { mountViewer } from "./page/viewer";

mountInputs();
mountExamples();
mountRun();
mountViewer();
mountToolbar();
mountLabels();
mountAppearance();
mountSave();
