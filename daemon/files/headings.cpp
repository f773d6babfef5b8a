#include "daemon/files/headings.hpp"

#include "daemon/files/wording.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {

bool is_time_heading(std::string_view cell) {
  return is_among(heading_key(cell),
                  "time timestamp date datetime dateandtime timedate ts stamp utc timeutc utctime timestamputc "
                  "datetimeutc localtime timelocal epoch epochs epochms epochtime unixtime unixtimestamp times timems "
                  "timeus timens timestamps timestampms timestampus timestampns tstamp sampletime eventtime "
                  "sourcetimestamp elapsed elapsedtime zeit zeitstempel datum uhrzeit datumuhrzeit datumzeit heure "
                  "horodatage fecha hora fechahora");
}

bool is_index_heading(std::string_view cell) {
  return is_among(heading_key(cell), " index idx i n no nr id row rowid rownumber line record sample unnamed0");
}

bool is_unit(std::string_view cell) {
  if (cell.empty()) return false;
  if ((cell.front() == '[' && cell.back() == ']') || (cell.front() == '(' && cell.back() == ')')) return true;
  const std::string lower = lower_case(cell);
  return lower.starts_with("°") || lower.starts_with("%") ||
         is_among(lower.substr(0, lower.find_first_of("/ ")),
                  "- unit units c f k deg degc degf bar barg bara mbar pa hpa kpa mpa psi psig psia v mv kv a ma w kw "
                  "mw wh kwh mwh kva kvar kj mj gj hz rpm nm n kn m mm cm um µm km in ft m2 m3 m³ nm3 nm³ l ml gal gpm "
                  "cfm scfm g mg kg t lb s ms sec min h hr ppm ppb ph µs us db pct percent count counts pcs");
}

bool is_missing_word(std::string_view cell) {
  return is_among(lower_case(cell), "nan -nan inf -inf +inf infinity -infinity na n/a #n/a null none bad ?");
}

bool is_summary_label(std::string_view cell) {
  return is_among(heading_key(cell),
                  "total totals grandtotal subtotal sum summe gesamt average avg mean min minimum max maximum count");
}

}  // namespace millwatch::files
