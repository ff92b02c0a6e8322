// A bar for each day. The page's table of days has the same figures as text.
import type { DayUsage } from "../state/types";
import { t } from "../words";
import { amountOf, dayName, type Measure, spelled } from "./measures";

export function Chart({ days, measure }: { days: DayUsage[]; measure: Measure }) {
  const amount = (day: DayUsage) => amountOf(day, measure) ?? 0;
  const peak = days.reduce((most, each) => (amount(each) > amount(most) ? each : most));
  const labelled = [days[0], days[Math.floor(days.length / 2)], days.at(-1)];
  return (
    <div
      class="chart panel"
      role="img"
      aria-label={`${t("usage.byDay")}: ${t(`usage.${measure}`)}`}
    >
      <span class="muted">{spelled(peak, measure)}</span>
      <div class="bars">
        {days.map((each) => (
          <div key={each.day} title={`${dayName(each.day)}: ${spelled(each, measure)}`}>
            {amount(each) > 0 && (
              <i style={{ height: `${(100 * amount(each)) / amount(peak)}%` }} />
            )}
          </div>
        ))}
      </div>
      <div class="axis muted">
        {labelled.map((each) => each && <span key={each.day}>{dayName(each.day)}</span>)}
      </div>
    </div>
  );
}
