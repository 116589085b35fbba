import { mountAppearance } from "./page/appearance";
import { mountInputs } from "./page/inputs";
import { cancelRun, mountRun } from "./page/run";
import { mountSave } from "./page/save";
import { mountViewer } from "./page/viewer";
import { Protovox } from "./protovox";

const protovox = new Protovox();
mountInputs(protovox, cancelRun);
mountRun(protovox);
mountViewer(protovox);
mountAppearance();
mountSave(protovox);
