//! Git hosting, cloud and infrastructure tools.

use super::prelude::*;

const GH_PAGER_BLOCKS: CaseCondition = BlockingPager("GH_PAGER PAGER");
const GH_PROMPTS_ENABLED: CaseCondition = EnvUnset("GH_PROMPT_DISABLED");
const GCLOUD_PROMPTS_ENABLED: CaseCondition = EnvUnset("CLOUDSDK_CORE_DISABLE_PROMPTS");
const USE_TOKEN_VARIABLE: FixAction = Rewrite("TOKEN_VARIABLE=\"$TOKEN\" {name} COMMAND");

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("gh").with_value_flags("-R --repo -t --title -b --body -F --body-file -B --base -H --head -q --jq --json -L --limit \
        -X --method -l --label --hostname").with_cases(&[
        blocks_if("auth login", &[HasFlag("--with-token")], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("auth login,refresh", &[LacksFlag("--with-token")], BROWSER_LOGIN, Rewrite("gh auth login --with-token < FILE")),
        blocks_if("", &[HasFlag("-F=- --body-file=-")], READS_STDIN, STDIN_FROM_FILE),
        exempt_if("pr,issue,repo,run,gist,release,workflow create,view,list,diff,checks", &[HasFlag("-w --web")]),
        blocks_if("pr,issue create", &[HasFlag("-e --editor")], OPENS_EDITOR, Remove("-e --editor")),
        blocks_if("pr,issue create", &[LacksFlag("-f --fill --fill-first --fill-verbose"), GH_PROMPTS_ENABLED,
            AnyOf(&[LacksFlag("-t --title"), LacksFlag("-b --body -F --body-file")])],
            STDIO_WIZARD, Replace("-t --title -b --body", "--title TITLE --body BODY")),
        blocks_if("pr merge", &[LacksFlag("-m --merge -s --squash -r --rebase --disable-auto"), GH_PROMPTS_ENABLED], STDIO_WIZARD,
            Add("--merge")),
        blocks_if("pr review", &[LacksFlag("-a --approve -c --comment -r --request-changes"), GH_PROMPTS_ENABLED], STDIO_WIZARD,
            Add("--comment --body BODY")),
        blocks_if("pr,issue comment", &[LacksFlag("-b --body -F --body-file -w --web --delete-last"), GH_PROMPTS_ENABLED], STDIO_WIZARD,
            Add("--body BODY")),
        blocks_if("pr,issue,repo edit",
            &[Predicate(|call| call.arguments.flags.iter().all(|flag| flag.matches_any("-R --repo"))), LacksFlag(""), GH_PROMPTS_ENABLED],
            STDIO_WIZARD, Add("--title TITLE")),
        blocks_if("repo create", &[LacksFlag("--public --private --internal"), NO_OPERANDS, GH_PROMPTS_ENABLED], STDIO_WIZARD,
            Add("NAME --private")),
        blocks_if("repo fork", &[LacksFlag("--clone --clone=false --remote --remote=false"), GH_PROMPTS_ENABLED], STDIO_WIZARD,
            Add("--clone=false")),
        blocks_if("release create", &[LacksFlag("-n --notes -F --notes-file --generate-notes --notes-from-tag"), GH_PROMPTS_ENABLED],
            STDIO_WIZARD, Add("--generate-notes")),
        blocks_if("repo,release,issue,label delete|repo archive", &[LacksFlag("-y --yes --confirm"), GH_PROMPTS_ENABLED],
            CONFIRM_IF_INTERACTIVE, ADD_YES),
        blocks_if("secret,variable set", &[LacksFlag("-b --body -f --env-file")], STDIN_PROMPT, STDIN_FROM_FILE),
        blocks_if("run view,watch,rerun,cancel|workflow run,view|pr checkout", &[NO_OPERANDS, LacksFlag("-j --job"), GH_PROMPTS_ENABLED],
            STDIO_WIZARD, Add("ID")),
        blocks_if("run watch", &[], WATCHES_REMOTE_JOB, ADD_TIMEOUT),
        blocks_if("pr checks", &[HasFlag("--watch")], WATCHES_REMOTE_JOB, Remove("--watch")),
        blocks_if("codespace,cs ssh", &[NO_OPERANDS], REMOTE_SHELL, Append("-- COMMAND")),
        blocks_if("gist edit", &[LacksFlag("-a --add -r --remove"), MaxOperands(1), BlockingEditor("GH_EDITOR VISUAL EDITOR")],
            OPENS_EDITOR, Append("FILE")),
        blocks_if("pr,issue,run,release,repo,workflow,gist view,list,diff,status,checks|search *|api",
            &[NoKnownFlag("--silent"), GH_PAGER_BLOCKS], STARTS_PAGER, Prepend("GH_PAGER=cat")),
    ]),
    define_program("glab").with_cases(&[
        blocks_if("auth login", &[LacksFlag("-t --token --stdin -j --job-token")], LOGIN, Append("--stdin < FILE")),
        blocks_if("mr,issue create|mr merge", &[NO_YES_FLAG], STDIO_WIZARD, ADD_YES),
        blocks_if("ci view", &[], FULL_SCREEN, Rewrite("glab ci status")),
    ]),
    define_program("aws").with_value_flags("--profile --region --output --query --endpoint-url --color").with_cases(&[
        blocks_if("configure", &[NO_OPERANDS], LOGIN, Rewrite("aws configure set KEY VALUE")),
        blocks_if("configure sso|sso login|login", &[], BROWSER_LOGIN, Rewrite("aws configure set KEY VALUE")),
        blocks_if("ssm start-session|ecs execute-command", &[], REMOTE_SHELL, Rewrite("aws --no-cli-pager ssm send-command OPTIONS")),
        blocks_if("logs tail", &[HasFlag("--follow")], FOLLOW_MODE, Remove("--follow")),
        blocks_if("", &[HasFlag("--cli-auto-prompt")], STDIN_PROMPT, Remove("--cli-auto-prompt")),
        blocks_if("help|* help|* * help", &[BlockingPager("MANPAGER PAGER")], PAGER, PIPE_TO_CAT),
        exempt_if("s3|configure|* wait|ecr,ecr-public get-login*|eks update-kubeconfig|logs tail|cloudformation deploy,package", &[]),
        blocks_if("* describe-*,list-*,get-*,batch-get-*,create-*,run-*,search*,filter-*,lookup-*,assume-*,scan,query,invoke",
            &[NoKnownFlag("--no-cli-pager"), BlockingPager("AWS_PAGER PAGER")], STARTS_PAGER, DisablePager("--no-cli-pager")),
    ]),
    define_program("sam").with_cases(&[
        blocks_if("deploy", &[HasFlag("-g --guided")], STDIN_PROMPT, Remove("-g --guided")), server_case("local start-api,start-lambda"),
        blocks_if("init", &[LacksFlag("--no-interactive")], STDIN_PROMPT, Add("--no-interactive")), LONG_WATCH_FLAG,
    ]),
    define_program("cdk").with_cases(&[
        blocks_if("deploy", &[LacksFlag("--require-approval")], CONFIRM_IF_TTY, Add("--require-approval never")),
        blocks_if("destroy", &[NO_FORCE_FLAG], CONFIRM_IF_TTY, ADD_FORCE), watch_case("watch"),
    ]),
    define_program("az").with_value_flags("-u --username -p --password -t --tenant -n --name -g --resource-group").with_cases(&[
        blocks_if("login", &[LacksFlag("--service-principal --identity -i -p --password --federated-token")],
            BROWSER_LOGIN, Rewrite("az login --service-principal -u ID -p \"$SECRET\" --tenant TENANT")),
        blocks_if("group,vm,aks,acr delete|storage account delete", &[NO_YES_FLAG], CONFIRM_IF_TTY, ADD_YES),
        blocks_if("interactive|configure", &[LacksFlag("-d --defaults -l")], STDIN_PROMPT, Rewrite("az config set KEY=VALUE")),
        blocks_if("webapp log tail", &[], FOLLOW_MODE, ADD_TIMEOUT),
    ]),
    define_program("gcloud").with_value_flags("--project --account --zone --region --format --configuration --command").with_cases(&[
        blocks_if("auth login|auth application-default login", &[LacksFlag("--cred-file")],
            BROWSER_LOGIN, Rewrite("gcloud auth activate-service-account --key-file FILE")),
        blocks_if("init", &[], LOGIN, Rewrite("gcloud config set project PROJECT")),
        blocks_if("compute,cloud-shell ssh", &[LacksFlag("--command --dry-run"), MaxOperands(1)], REMOTE_SHELL,
            Append("--command COMMAND")),
        blocks_if("* logs tail|logging tail", &[], FOLLOW_MODE, ADD_TIMEOUT),
        blocks_if("* delete|* * delete|* * * delete|app deploy|components install,update",
            &[LacksFlag("-q --quiet"), GCLOUD_PROMPTS_ENABLED],
            CONFIRM_IF_TTY, Append("--quiet")),
    ]),
    define_program("terraform tofu terragrunt").with_single_dash()
        .with_value_flags("-var -var-file -target -out -state -replace -backend-config").with_cases(&[
        blocks_if("apply|destroy|run-all apply,destroy", &[NO_OPERANDS, LacksFlag("-auto-approve -input=false"), Predicate(|call| {
            call.find_first_variable("TF_CLI_ARGS_apply TF_CLI_ARGS").is_none_or(|options| !options.contains("-auto-approve"))
        })], CONFIRM_PROMPT, Add("-auto-approve")),
        blocks_if("force-unlock", &[LacksFlag("-force")], CONFIRM_PROMPT, Add("-force")),
        blocks_if("console", &[], REPL, STDIN_FROM_FILE),
        blocks_if("login", &[], LOGIN, Rewrite("TF_TOKEN_app_terraform_io=\"$TOKEN\" {name} init")),
    ]),
    define_program("pulumi").with_value_flags("-s --stack -C --cwd").with_cases(&[
        blocks_if("up|update|destroy|refresh|new|stack rm", &[LacksFlag("-y --yes -f --skip-preview --non-interactive --preview-only")],
            CONFIRM_IF_TTY, ADD_YES),
        blocks_if("login", &[NO_OPERANDS, LacksFlag("-l --local --non-interactive"), EnvUnset("PULUMI_ACCESS_TOKEN")], TTY_LOGIN,
            Prepend("PULUMI_ACCESS_TOKEN=\"$TOKEN\"")),
        watch_case("watch"), follow_case("logs"),
    ]),
    define_program("ansible ansible-playbook").with_value_flags("-i -e -l -m -a -u -t").with_cases(&[
        blocks_if("", &[HasFlag("-k --ask-pass -K --ask-become-pass -J --ask-vault-pass --ask-vault-password")],
            PASSWORD, Remove("-k --ask-pass -K --ask-become-pass -J --ask-vault-pass --ask-vault-password")),
        blocks_if("", &[HasFlag("--step")], CONFIRM_PROMPT, Remove("--step")),
    ]),
    define_program("heroku").with_value_flags("-a --app").with_cases(&[
        blocks_if("login|auth:login", &[], LOGIN, Rewrite("HEROKU_API_KEY=\"$TOKEN\" heroku auth:whoami")),
        blocks_if("logs", &[HasFlag("-t --tail")], FOLLOW_MODE, Remove("-t --tail")),
        blocks_if("pg:psql|redis:cli", &[LacksFlag("-c --command -f --file")], REPL, STDIN_FROM_FILE),
        blocks_if("apps:destroy|pg:reset", &[LacksFlag("-c --confirm")], CONFIRM_PROMPT, Add("--confirm APP")),
        runs_if("run", &[], CommandSource::Operands(0), WrapperEffect::Remote), server_case("local"),
    ]),
    define_program("fly flyctl").with_value_flags("-a --app -C --command").with_cases(&[
        blocks_if("auth login,signup", &[], BROWSER_LOGIN, Rewrite("FLY_API_TOKEN=\"$TOKEN\" {name} auth whoami")),
        blocks_if("launch", &[LacksFlag("-y --yes --now")], STDIO_WIZARD, ADD_YES),
        blocks_if("logs", &[LacksFlag("-n --no-tail")], FOLLOW_MODE, Add("--no-tail")),
        blocks_if("ssh console", &[LacksFlag("-C --command")], REMOTE_SHELL, Add("-C COMMAND")), server_case("proxy"),
    ]),
    define_program("vercel").with_cases(&[
        blocks_if("login", &[], BROWSER_LOGIN, Rewrite("vercel whoami --token \"$TOKEN\"")), server_case("dev"),
        blocks_if("link|remove|rm", &[NO_YES_FLAG], CONFIRM_IF_TTY, ADD_YES),
        blocks_if("deploy|", &[NO_OPERANDS, NO_YES_FLAG, LacksFlag("--prebuilt -t --token -v")], STDIO_WIZARD, ADD_YES),
    ]),
    define_program("netlify ntl").with_cases(&[
        blocks_if("login", &[], BROWSER_LOGIN, Rewrite("NETLIFY_AUTH_TOKEN=\"$TOKEN\" netlify status")), server_case("dev|serve"),
        blocks_if("init", &[], STDIN_PROMPT, Rewrite("netlify link --id ID")),
    ]),
    define_program("firebase").with_cases(&[
        blocks_if("login|login:ci", &[], BROWSER_LOGIN, Rewrite("GOOGLE_APPLICATION_CREDENTIALS=FILE firebase projects:list")),
        blocks_if("init", &[LacksFlag("--non-interactive")], WIZARD, Add("--non-interactive")), server_case("serve|emulators:start"),
    ]),
    define_program("wrangler").with_cases(&[
        blocks_if("login", &[], BROWSER_LOGIN, Rewrite("CLOUDFLARE_API_TOKEN=\"$TOKEN\" wrangler whoami")),
        server_case("dev|pages dev"), blocks_if("tail", &[], FOLLOW_MODE, ADD_TIMEOUT),
        blocks_if("secret put", &[], STDIN_PROMPT, STDIN_FROM_FILE),
    ]),
    define_program("supabase railway eas doctl snyk sentry-cli wandb huggingface-cli hf amplify codex cf").with_cases(&[
        blocks_if("login|auth login,init|auth|configure",
            &[NO_OPERANDS, LacksFlag("--token -t --access-token --api-key --auth-token -p --with-api-key")],
            LOGIN, USE_TOKEN_VARIABLE),
        server_case("functions serve"),
        blocks_if("init", &[NO_YES_FLAG, Predicate(|call| call.get_name() == "amplify")], STDIN_PROMPT, ADD_YES),
    ]),
    define_program("eb shopify azd copilot sst convex ddev lando").with_cases(&[
        blocks_if("init|auth login|login", &[NO_OPERANDS, LacksFlag("-p --platform -y --yes --no-prompt --client-id")], WIZARD,
            STDIN_FROM_FILE),
        server_case("dev|app,theme,hydrogen dev"), blocks_if("ssh", &[NO_OPERANDS], REMOTE_SHELL, Append("COMMAND")),
    ]),
    define_program("bq").with_cases(&[
        blocks_if("shell", &[], REPL, Rewrite("bq query SQL")), blocks_if("rm", &[NO_FORCE_FLAG], CONFIRM_PROMPT, ADD_FORCE),
    ]),
    define_program("databricks oci ibmcloud linode-cli scw hcloud").with_cases(&[
        blocks_if("configure|setup config|login|init|context create|auth login|session authenticate", &[LacksFlag("--token --apikey")],
            LOGIN, USE_TOKEN_VARIABLE),
    ]),
    define_program("serverless sls").with_cases(&[
        server_case("offline|dev"), blocks_if("logs", &[HasFlag("-t --tail")], FOLLOW_MODE, Remove("-t --tail")),
    ]),
    define_program("claude gemini aider").with_value_flags("--model -m").with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-p --print --prompt --message -v")], ENTERS_REPL_IF_TTY, Append("-p PROMPT")),
    ]),
];
