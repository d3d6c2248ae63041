// One file each, so that the whole set stays a separate download for other packages' nodes.
import { faArrowLeft } from "@fortawesome/free-solid-svg-icons/faArrowLeft";
import { faArrowUp } from "@fortawesome/free-solid-svg-icons/faArrowUp";
import { faBell } from "@fortawesome/free-solid-svg-icons/faBell";
import { faBolt } from "@fortawesome/free-solid-svg-icons/faBolt";
import { faBook } from "@fortawesome/free-solid-svg-icons/faBook";
import { faBrain } from "@fortawesome/free-solid-svg-icons/faBrain";
import { faCalculator } from "@fortawesome/free-solid-svg-icons/faCalculator";
import { faCalendarDays } from "@fortawesome/free-solid-svg-icons/faCalendarDays";
import { faChartColumn } from "@fortawesome/free-solid-svg-icons/faChartColumn";
import { faCheck } from "@fortawesome/free-solid-svg-icons/faCheck";
import { faChevronRight } from "@fortawesome/free-solid-svg-icons/faChevronRight";
import { faCircleHalfStroke } from "@fortawesome/free-solid-svg-icons/faCircleHalfStroke";
import { faCircleInfo } from "@fortawesome/free-solid-svg-icons/faCircleInfo";
import { faCircleNotch } from "@fortawesome/free-solid-svg-icons/faCircleNotch";
import { faCircleQuestion } from "@fortawesome/free-solid-svg-icons/faCircleQuestion";
import { faClock } from "@fortawesome/free-solid-svg-icons/faClock";
import { faClockRotateLeft } from "@fortawesome/free-solid-svg-icons/faClockRotateLeft";
import { faClone } from "@fortawesome/free-solid-svg-icons/faClone";
import { faComments } from "@fortawesome/free-solid-svg-icons/faComments";
import { faCopy } from "@fortawesome/free-solid-svg-icons/faCopy";
import { faCube } from "@fortawesome/free-solid-svg-icons/faCube";
import { faDiagramProject } from "@fortawesome/free-solid-svg-icons/faDiagramProject";
import { faDownload } from "@fortawesome/free-solid-svg-icons/faDownload";
import { faEllipsis } from "@fortawesome/free-solid-svg-icons/faEllipsis";
import { faExpand } from "@fortawesome/free-solid-svg-icons/faExpand";
import { faFileExport } from "@fortawesome/free-solid-svg-icons/faFileExport";
import { faFileImport } from "@fortawesome/free-solid-svg-icons/faFileImport";
import { faFileLines } from "@fortawesome/free-solid-svg-icons/faFileLines";
import { faFolder } from "@fortawesome/free-solid-svg-icons/faFolder";
import { faGlobe } from "@fortawesome/free-solid-svg-icons/faGlobe";
import { faHand } from "@fortawesome/free-solid-svg-icons/faHand";
import { faInbox } from "@fortawesome/free-solid-svg-icons/faInbox";
import { faKey } from "@fortawesome/free-solid-svg-icons/faKey";
import { faListCheck } from "@fortawesome/free-solid-svg-icons/faListCheck";
import { faMagnifyingGlass } from "@fortawesome/free-solid-svg-icons/faMagnifyingGlass";
import { faMicrochip } from "@fortawesome/free-solid-svg-icons/faMicrochip";
import { faMicrophone } from "@fortawesome/free-solid-svg-icons/faMicrophone";
import { faMinus } from "@fortawesome/free-solid-svg-icons/faMinus";
import { faMoon } from "@fortawesome/free-solid-svg-icons/faMoon";
import { faPaperclip } from "@fortawesome/free-solid-svg-icons/faPaperclip";
import { faPaperPlane } from "@fortawesome/free-solid-svg-icons/faPaperPlane";
import { faPen } from "@fortawesome/free-solid-svg-icons/faPen";
import { faPlay } from "@fortawesome/free-solid-svg-icons/faPlay";
import { faPlug } from "@fortawesome/free-solid-svg-icons/faPlug";
import { faPlus } from "@fortawesome/free-solid-svg-icons/faPlus";
import { faReply } from "@fortawesome/free-solid-svg-icons/faReply";
import { faRightLeft } from "@fortawesome/free-solid-svg-icons/faRightLeft";
import { faRightFromBracket } from "@fortawesome/free-solid-svg-icons/faRightFromBracket";
import { faRotateLeft } from "@fortawesome/free-solid-svg-icons/faRotateLeft";
import { faRotateRight } from "@fortawesome/free-solid-svg-icons/faRotateRight";
import { faScroll } from "@fortawesome/free-solid-svg-icons/faScroll";
import { faShuffle } from "@fortawesome/free-solid-svg-icons/faShuffle";
import { faSliders } from "@fortawesome/free-solid-svg-icons/faSliders";
import { faStop } from "@fortawesome/free-solid-svg-icons/faStop";
import { faThumbsDown } from "@fortawesome/free-solid-svg-icons/faThumbsDown";
import { faThumbsUp } from "@fortawesome/free-solid-svg-icons/faThumbsUp";
import { faTrashCan } from "@fortawesome/free-solid-svg-icons/faTrashCan";
import { faTriangleExclamation } from "@fortawesome/free-solid-svg-icons/faTriangleExclamation";
import { faUpload } from "@fortawesome/free-solid-svg-icons/faUpload";
import { faUser } from "@fortawesome/free-solid-svg-icons/faUser";
import { faUserGear } from "@fortawesome/free-solid-svg-icons/faUserGear";
import { faWrench } from "@fortawesome/free-solid-svg-icons/faWrench";
import { faXmark } from "@fortawesome/free-solid-svg-icons/faXmark";

export const ICONS = {
  add: faPlus,
  attach: faPaperclip,
  back: faArrowLeft,
  bad: faThumbsDown,
  bell: faBell,
  bolt: faBolt,
  book: faBook,
  brain: faBrain,
  calculator: faCalculator,
  calendar: faCalendarDays,
  chart: faChartColumn,
  check: faCheck,
  chevron: faChevronRight,
  clipboard: faCopy,
  clock: faClock,
  close: faXmark,
  comments: faComments,
  copy: faClone,
  cube: faCube,
  dark: faMoon,
  download: faDownload,
  edit: faPen,
  export: faFileExport,
  file: faFileLines,
  fit: faExpand,
  folder: faFolder,
  globe: faGlobe,
  good: faThumbsUp,
  history: faClockRotateLeft,
  import: faFileImport,
  inbox: faInbox,
  info: faCircleInfo,
  key: faKey,
  leave: faRightFromBracket,
  light: faCircleHalfStroke,
  microchip: faMicrochip,
  microphone: faMicrophone,
  minus: faMinus,
  more: faEllipsis,
  pause: faHand,
  plan: faListCheck,
  play: faPlay,
  plug: faPlug,
  question: faCircleQuestion,
  redo: faRotateRight,
  reply: faReply,
  request: faRightLeft,
  scroll: faScroll,
  search: faMagnifyingGlass,
  send: faArrowUp,
  settings: faSliders,
  shuffle: faShuffle,
  spinner: faCircleNotch,
  stop: faStop,
  subagent: faUserGear,
  telegram: faPaperPlane,
  tidy: faDiagramProject,
  tool: faWrench,
  trash: faTrashCan,
  undo: faRotateLeft,
  upload: faUpload,
  user: faUser,
  warning: faTriangleExclamation,
};

export type IconName = keyof typeof ICONS;
