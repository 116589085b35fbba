// The package. The page reaches the workers through nothing else.
export type { Answer, DeviceChoice, Dot, Method, Question, Topic } from "../../pkg/compute/protovox";
export type {
  Camera,
  Choice,
  Display,
  Edit,
  Format,
  Gesture,
  ImageOverview,
  Item,
  LabelBox,
  LabelInfo,
  Limits,
  MemberOverview,
  Outlines,
  Output,
  Overview,
  Probe,
  Reshape,
  Review,
  Role,
  Score,
  SheetOverview,
  Sparse,
  Tool,
  Window,
} from "../../pkg/document/protovox";
export { ASSETS } from "./assets";
export type { Dropped, Layers, Voxel, Work } from "./document.worker";
export type { DeviceOptions } from "./engine";
export type { Contents, Listeners } from "./keeper";
export { type AdaptOptions, Protovox, type RunOptions, type Step } from "./protovox";
export { type Input, segment, type Segmentation, type SegmentOptions, type Voxels } from "./segment";
