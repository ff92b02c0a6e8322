"""The quick rules: Onward's own patterns for secrets, used wherever text is redacted."""

from onward.redaction import contexts, tables
from onward.redaction.command_rules import IN_COMMANDS
from onward.redaction.patterns import (
    BARE,
    LAST_WORD,
    MARGIN,
    NAME,
    NEXT_LINE,
    NO_LOOKUP,
    OPENER,
    QUOTED,
    SIGN,
    STRING,
    TYPE,
    VALUE,
    WORD,
    WRAP,
    Rule,
    after,
    by_prefix,
)

_SHAPES = (
    Rule(
        "private key",
        "-----BEGIN ",
        r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"""(?:(?:(?!-----)[\w\s+/=:,\\"'#>|→.()-]){0,20000}+-----END [A-Z ]{1,50}-----"""
        r"|(?:(?:[\s>|→#]|\\[nr]|\d{1,6}(?=[\t→])){1,60}+[A-Za-z0-9+/=]{20,}+)+"
        r"(?:\n[A-Za-z0-9+/]{1,19}=+)?)",
        contexts.is_key_block,
        is_shape=True,
    ),
    Rule(
        "private key",
        "LS0tLS1CRUdJTi",
        r"(?=\w{0,16}(?:UFJJVkFU|BSSVZBVE|QUklWQVRF))[\w+/=]++",
        is_shape=True,
    ),
    Rule("private key", r"private-lines: \d+\s", r"\s?(?P<secret>(?:[\w+/=]{4,}+\r?\n)++)"),
    by_prefix(
        "API key",
        r"sk-(?:ant|proj|svcacct|admin|or)-|[sr]k_(?:live|test|prod)_|AIza|GOCSPX-|whsec_",
    ),
    by_prefix(
        "access token",
        r"gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt|oas|sa)[-_]|xox[a-z][-.]|xapp-\d|pypi-Ag"
        r"|AGE-SECRET-KEY-1|ya29\.|do[opr]_v1_|shp(?:at|ss|ca|pa)_|dckr_pat_|sntry[su]_|lin_api_"
        r"|sq0(?:atp|csp)-|ATATT3|PMAK-|NRAK-|tskey-|sb_secret_|pscale_(?:tkn|pw)_|xkeysib-|atlasv1\.",
    ),
    by_prefix(
        "API key",
        r"(?:sk|xai|pplx|key|pul|fw)-|(?:sk|gsk|r8|re|sbp|ntn|secret|pcsk|lsv2|rnd|nfp"
        r"|phx)_|SG\.|nvapi-|tvly-",
        is_common=True,
    ),
    by_prefix(
        "access token",
        r"(?:npm|hf|glc|figd|rubygems|bkua|fm2|ops|napi)_|hv[sbr]\.|dp\.(?:st|pt|sa)\."
        r"|dapi|1//0|AKCp|EAA[A-Z]",
        is_common=True,
    ),
    Rule(
        "AWS key",
        r"\b(?:AKIA|ASIA)",
        rf"(?:[A-Z0-9]{{16}}|[A-Z0-9]{{0,15}}{WRAP}(?=[A-Z]*\d)[A-Z0-9]{{1,16}})\b",
        is_shape=True,
    ),
    Rule(
        "JWT",
        r"\beyJ",
        rf"(?:[\w-]|{WRAP}){{8,2000}}+\.(?:{WRAP})?(?:eyJ|ey?\s|\.)(?:[\w-]|{WRAP}){{8,20000}}+"
        rf"\.(?:[\w-]{{0,7}}{WRAP})?[\w-]{{8,}}+(?:\.[\w-]{{8,}}+)*",
        is_shape=True,
    ),
    Rule("access token", r"\bpat-(?:na|eu)\d-", r"[0-9a-f-]{36}", is_shape=True),  # HubSpot
    Rule("private key", r"""\baccounts: ?\[["']""", r"(?P<secret>0x[0-9a-f]{64})"),  # Hardhat
    Rule("access token", r":AA", r"(?<=\d{8}:AA)[\w-]{30,}+", is_shape=True),  # Telegram
    Rule(
        "access token",
        r"\b[MNO][A-Za-z0-9]{23,25}\.",
        r"[\w-]{6}\.[\w-]{27,}+",
        contexts.is_token_not_name,
        is_shape=True,
    ),
    Rule(
        "API key",
        r"\b(?:SK[0-9a-f]{32}|[0-9a-f]{32}-us\d\d?|\w{3}\dQ~[\w.~-]{31,34}"
        r")",
        r"(?![\w-])",
        is_shape=True,
    ),
)

_IN_URLS = (
    Rule(  # services whose address ends in the key
        "API key",
        r"(?:infura\.io(?:/ws)?/v3|alchemy(?:api)?\.(?:com|io)/v2|quiknode\.pro|hc-ping\.com"
        r"|exchangerate-api\.com/v6)/",
        r"(?P<secret>[\w-]{20,}+)",
        contexts.is_generated,
    ),
    Rule(
        "webhook",
        r"hooks\.slack\.com/[a-z]+/|/api/webhooks/|\.office\.com/webhook[a-z0-9]*/|/hooks/catch/"
        r"|/bot/v2/hook/|/with/key/|/(?:web)?hooks?/",
        r"(?P<secret>[\w/@-]{12,}+)",
        contexts.is_webhook,
    ),
    Rule(
        "password",
        r"://[^\s:/@]{0,100}:",
        r"""(?!\d{1,5}(?:[/?"',)]|\s))(?P<secret>(?:(?!://)[^\s"`]){1,300})@(?=[\w\[${/])""",
        contexts.is_url_password,
    ),
    Rule(
        "credential",
        "://",
        r"(?P<secret>[\w.~%+=-]{16,300}+)(?::[\w-]{0,20})?@",
        contexts.is_generated,
        r"[\w.~%+=-]{16,}[:@]",
    ),
    Rule(
        "credential",
        r"[?&;](?:[a-z-]{0,8}signature|sig|key|code|auth|jwt|sas|ticket|session_?(?:id)?"
        r"|sid|appid)=",
        r"(?P<secret>[\w%+/=.~-]{12,}+)",
        contexts.is_generated,
    ),
)

_IN_HEADERS = (
    Rule(
        "credential",
        r"\bauth(?:enticate)? plain ",
        r"(?P<secret>[A-Za-z0-9+/]{8,}+=*)",
        contexts.is_mail_login,
    ),
    Rule(
        "credential",
        rf"""sess(?:ion)?_?id{SIGN}["']?""",
        r"(?P<secret>[\w%+/.-]{16,}+=*)",
        contexts.is_web_session,
        r"[\w%+/.-]{16}",
    ),
    Rule(
        "credential",
        rf"""authorization{SIGN}["'`]?(?:[a-z-]{{3,12}}\s+)?|\bbearer\s+""",
        r"(?P<secret>[\w.~+/=:|-]{8,}+[(\[]?)",
        contexts.is_credential,
    ),
    Rule(
        "credential",
        rf"""(?:auth{SIGN}["']?|\bbasic )""",
        r"(?P<secret>[A-Za-z0-9+/]{8,}+=*)",
        contexts.is_encoded_login,
    ),
    Rule(
        "cookie",
        r"""(?:cookie(?:["']?(?::| =) *["']?|["'], *["']?| ["']?)|\s-b ["']?)[\w.-]{1,50}=""",
        r"""(?P<secret>(?:"[\w+/=.%:-]++"|(?:(?!\\[rn])[^\s"'`;])*+)(?:; ?[\w.-]{1,50}="""
        r"""(?:"[\w+/=.%:-]++"|(?:(?!\\[rn])[^\s"'`;])*+))*+)""",
        contexts.is_cookie,
        is_guess=True,
    ),
)

_SIGNING_KEYS = (
    Rule(
        "private key",
        r"""["'](?:d[pq]?|qi?|[pk])["']: ?["']""",
        r"(?P<secret>[\w-]{22,}+=*)",
        contexts.is_in_web_key,
        r"[\w-]{22}",
    ),
    after(
        r"\b(?:jwt\.(?:sign|verify|encode|decode)|createhmac|(?:aes|des)\.(?:en|de)crypt)\(",
        r"""(?:\{[^\n]{0,200}?\}|[^\n,(){}]{1,80}), ?b?""" + STRING,
    ),
    after(
        r"\b(?:hmac\.new|fernet|secretkeyspec|signwith|hmac256|hmacshakeyfor|signedstring"
        r"|cookieparser)\(",
        r"(?:b|\[\]byte\(|SignatureAlgorithm\.\w{5}, ?)?" + STRING,
    ),
)

_IN_OUTPUT = (
    Rule(
        "secret",
        r"\b(?:unseal|recovery|root|master|secret|access|license) (?:key|code)(?: \d\d?)?: +"
        r"|sonar\.login ?= ?",
        VALUE,
        contexts.is_generated,
    ),
    Rule(
        "password",
        r"\b(?:temporary|generated|initial|one-time|new) (?:[a-z]{1,12} )?password ",
        r"[^\n:=]{1,60}: +(?P<secret>\S{8,100}+)(?=\r?$)",
        contexts.is_printed_password,
        is_guess=True,
    ),
)

_BY_NAME = (
    Rule(
        "password",
        r"""[,;\t]"?password|password"?[,;\t]["a-z]""",
        r"[^\n]{0,300}+\n",
        is_guess=True,
        parts=tables.password_cells,
    ),
    Rule("secret", rf"{NAME}{TYPE}?{SIGN}", OPENER + VALUE, contexts.is_assigned, NO_LOOKUP),
    Rule("secret", "passw(?:or)?d=", VALUE, contexts.is_assigned, r"\w{1,4}\."),
    Rule(
        "secret",
        rf"""{LAST_WORD}["']? ?[:=](?: \()?\r?\n{MARGIN} +""",
        STRING + r"(?! ?:)",
        contexts.is_paired,
        r"""["']""",
    ),
    Rule(  # alone on the next line, without quotes: YAML, XML, or a program's output
        "secret",
        rf"""{LAST_WORD}(?:["']? ?[:=]|>) *\r?\n{MARGIN}[ \t]*""",
        r"(?P<secret>[\w!@#$%^&*.+/=-]{6,100}+)(?= *\r?$)",
        contexts.is_on_its_own_line,
        r"[a-z]*[0-9!@#]",
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"{LAST_WORD}[`*]{{0,2}} +\| +",
        VALUE + r"(?= +\|)",
        contexts.is_directive,
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"(?:key|auth|salt|pepper|_pat|dsn|encrypt)s?{SIGN}",
        OPENER + VALUE,
        contexts.is_assigned,
        r"""["']?[\w+/=:-]{16}""",
        is_guess=True,
    ),
    Rule(  # YAML's blocks and phrases
        "secret",
        rf"{LAST_WORD}: +",
        rf"(?:[|>][+-]?\r?\n{MARGIN}+(?P<indent> {{1,40}}+))?(?P<secret>(?(indent)[^\n]++(?:\n"
        rf"{MARGIN}+(?P=indent)[^\n]++)*+"
        r"|[a-z]{3,20}(?: [a-z]{3,20}){2,7}(?=\r?$)))",
        contexts.is_yaml_text,
        r"(?:[|>][+-]?\r?\n|[a-z]{4,20} [a-z]{3,20} )",
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"{LAST_WORD}(?: [^<>\n]{{1,60}}\")?>",
        r"(?:<!\[CDATA\[)?(?P<secret>[^<\n]{4,2000}?)(?:\]\]>)?</",
        contexts.is_paired,
    ),
    Rule(  # a name and a value as two fields: Kubernetes, .NET, Terraform, property lists
        "secret",
        rf"""{LAST_WORD}(?:["']?(?:,? ?|,?{NEXT_LINE})["']?(?:(?:parameter)?value"""
        rf"""|default)["']? *[=:] *|</(?:key|name)>\s*<(?:string|value)>"""
        r"""|["']>|" \{\s*(?:(?:type|description|sensitive) [^\n]{0,150}\n\s*){0,3}default *= *)""",
        rf"(?P<secret>(?<=>)[^<\n]{{4,500}}(?=</(?:string|value|entry|prop))|(?<!>)"
        rf"(?:{QUOTED}|{BARE}))",
        contexts.is_paired,
    ),
    Rule(
        "secret",
        rf"""{LAST_WORD}["'], ?""",
        STRING + r"(?=\s?\))",
        contexts.is_second_argument,
        r"""["']""",
        is_guess=True,
    ),
    Rule(
        "secret",
        r"""(?:key|token|secret|password)s["']? ?[:=] ?(?:\[|\r?\n)""",
        r"""(?:\s{0,40}+(?:\d{1,6}[\t→])?(?:[ \t+-]{0,40} )?["']?[\w+/=-]{16,300}+["']?,?)++""",
        is_guess=True,
        parts=contexts.listed_secrets,
    ),
    Rule(  # a string of code inside a string, as in Gradle
        "secret",
        r"""(?:key|token|secret|password)["'], ?["']\\?["']""",
        r"""(?P<secret>[^\s"'\\]{6,300}+)\\?["']{2}""",
        contexts.is_paired,
        is_guess=True,
    ),
    Rule(  # the value comes before the name
        "secret",
        r"\b(?:set|add)value\(@?",
        STRING + r""",? \w{1,30}: ?@?"(?P<name>[\w-]{1,60})(?=")""",
        contexts.is_named_afterwards,
        '"',
    ),
    Rule(
        "secret",
        r"""(?:passw(?:or)?d|secret|token|key)["']?[\])]?(?: ?[=!]==? ?|\.equals\()""",
        STRING,
        contexts.is_compared,
        r"""["']""",
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"""{WORD}(?:\(|["']?[\])]? (?:\|\||\?\?|\?:|or|<-|\|\|=) )""",
        STRING,
        contexts.is_given_in_code,
        r"""["']""",
        is_guess=True,
    ),
    Rule(
        "secret",
        r"""(?:--|\s-)[a-z-]{0,20}(?:pass(?:w(?:or)?d|phrase)?|secret|token|key)(?: +|["'], )""",
        VALUE,
        contexts.is_flag_value,
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"\b(?:env|setenv|setx|set|set -[gxu]+|#?define) +[\w./:-]{{0,60}}{LAST_WORD} +",
        VALUE,
        contexts.is_set_by_command,
        is_guess=True,
    ),
    Rule(
        "password",
        r"passw(?:or)?d(?:  +|\t)",
        r"(?P<secret>[A-Za-z]{9,40})(?= *(?:[\r\n]|$))",
        contexts.is_plain_password,
        "[a-z]{9}",
        is_guess=True,
    ),
    Rule(
        "password",
        r"""[.:]auth\(["']""",
        r"""(?P<secret>[A-Za-z]{10,40})(?=["']\))""",
        contexts.is_plain_password,
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"{LAST_WORD}[`*]{{0,2}}(?: (?:for|of) [\w@.-]{{1,30}}(?: \w{{1,20}})?(?: is"
        rf"|:))?(?: is| was| to| is now| is:)?[ \t]+",
        VALUE,
        contexts.is_directive,
        r"""(?:["'`]|[^\s(\[{]{0,20}[0-9!@#])""",
        is_guess=True,
    ),
    Rule(
        "password",
        r"\b(?:the|my|our) (?:[a-z]{1,12} )?password is ",
        r"(?P<secret>[a-z]{8,40})(?=[.,]?(?:$| and | for ))",
        contexts.is_argument,
        is_guess=True,
    ),
    after(
        r"(?:密码|密钥|口令|パスワード|비밀번호) ?(?:是|为|は|：|:|=) ?", r"(?P<secret>[!-~]{6,}+)"
    ),
)

RULES = (*_SHAPES, *_IN_URLS, *_IN_HEADERS, *IN_COMMANDS, *_SIGNING_KEYS, *_IN_OUTPUT, *_BY_NAME)
