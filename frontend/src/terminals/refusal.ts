import { t } from "../words";

/** Returns the function that shows or hides, over a terminal, that keys were not sent. */
export function refusalIn(element: HTMLElement) {
  const notice = Object.assign(document.createElement("p"), { className: "refused" });
  notice.setAttribute("role", "alert");
  return (isShown: boolean) => {
    notice.textContent = t("terminal.refused");
    if (isShown) element.append(notice);
    else notice.remove();
  };
}
