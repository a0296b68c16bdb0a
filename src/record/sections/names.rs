//! The table of section names, and the lookup of a title in it.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::Section::{
    self, Constraints, CurrentState, DeadEnds, Decisions, NextAction, Objective, OpenQuestions, Verification,
};
use NameRank::{Fallback, LastResort, Primary, Secondary};

/// How directly a name denotes its section, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameRank {
    Primary,
    Secondary,
    /// Used only in a body that has no better name for the section.
    Fallback,
    /// Related to the section, or superseded. Yields even to a fallback.
    LastResort,
}

impl NameRank {
    /// The next lower rank, for a name in a less prominent position.
    pub fn demote(self) -> Option<Self> {
        match self {
            Primary => Some(Secondary),
            Secondary => Some(Fallback),
            Fallback | LastResort => None,
        }
    }
}

/// Comma-separated names. `name` matches a whole segment of a title, `name*` its prefix, and `*name*` any run of its
/// words. `stem~` matches any word that starts with it. Both sides pass through [`normalize_text`], so plurals,
/// accents and [`QUALIFIERS`] need no entries.
#[rustfmt::skip]
const SECTION_NAMES: &[(Section, NameRank, &str)] = &[
    (NextAction, Primary, "next, up next, next up*, *next step*, *nextstep*, *next action*, *next task*, \
        *next move*, *next priority*, *next priorities*, next work*, next thing*, next item*, next goal*, \
        next objective*, next todo*, next to do*, next for*, next in order, next session, next session plan*, \
        next session goal*, next session task*, next session should*, next session start*, \
        *next session priorities*, *next session todo*, next session focus, next session order, \
        next session checklist, next time, for next session, for next time, for next agent, in next session, \
        plan for next*, tasks for next*, todo for next*, priorities for next*, priority for next*, *what's next*, \
        *what is next*, what next, *what comes next*, *do next*, *to build next*, *work on next*, *to try next*, \
        *go next*, *go from here*, *action item*, *first action*, *first move*, *first task*, first thing to do*, \
        do this first, do first, what to do now, what to do first, *where to pick up*, *pick up here*, \
        *pick up from here*, pick up next*, *where to resume*, *where to continue*, resume here*, resume from*, \
        continue here*, continue from*, resume point, resumption point, pickup point, *nächste schritte*, \
        *nächster schritt*, *nächsten schritte*, *naechste schritte*, *naechster schritt*, *als nächstes*, \
        nächste aufgabe*, nächste aufgaben*, nächste session, nächste sitzung, *wie es weitergeht*, \
        *prochaine étape*, *prochaine action*, *étape suivante*, prochaine tâche*, prochaine session, \
        *próximo paso*, *siguiente paso*, *pasos a seguir*, *qué sigue*, próxima acción*, próximas acciones*, \
        siguiente acción*, próxima tarea*, siguiente tarea*, próxima sesión, *siguiente trabajo*, *próximo passo*, \
        *próxima etapa*, próxima ação*, próximas ações*, próxima tarefa*, próxima sessão, *prossimi passi*, \
        *prossimo passo*, *passi successivi*, prossimi step*, prossime azioni*, *volgende stap*, *volgende stappen*, \
        vervolgstappen, *nästa steg*, *neste steg*, *næste skridt*, *seuraavat askeleet*, *následující kroky*, \
        *další kroky*, *następne kroki*, *następny krok*, *kolejne kroki*, co dalej*, *következő lépések*, \
        *pașii următori*, *sonraki adım*, *sonraki adımlar*, sıradaki*, *langkah selanjutnya*, *langkah berikutnya*, \
        *bước tiếp theo*, *việc tiếp theo*, *следующие шаги*, *следующий шаг*, *дальнейшие шаги*, *ближайшие шаги*, \
        следующая задача*, следующие задачи*, следующие действия*, *что дальше*, *делать дальше*, *сделать дальше*, \
        дальше, *наступні кроки*, *наступний крок*, що далі*, *الخطوات التالية*, *الخطوة التالية*, *הצעדים הבאים*, \
        *הצעד הבא*, *השלב הבא*, *следующий этап*, *faria a seguir*, *fazer a seguir*, *próxima fase*, \
        *siguiente fase*, *下一步*, *下步*, *接下来*, *接下來*, *后续步骤*, *接手第一步*, *接手后*, *接手後*, \
        *後續步驟*, *次のステップ*, *次のアクション*, *次にやる*, *次やる*, *次回やる*, *次のタスク*, *次の作業*, \
        *次の一手*, *次にすべき*, *次回の作業*, *次回のタスク*, *ネクストアクション*, *ネクストステップ*, \
        *다음 단계*, *다음 작업*, *다음 할 일*, *다음 일*, *먼저 할 일*, *다음에 할*, *다음 액션*, *다음 스텝*, \
        *이어서 할*, *مراحل بعدی*, *قدم بعدی*, *گام بعدی*, *अगले कदम*, *επόμενα βήματα*, *következő lépés*, \
        *další krok*, *ďalšie kroky*, *sljedeći koraci*, *sledeći koraci*, *следващи стъпки*, *pròxims passos*"),
    (NextAction, Secondary, "todo, to do, to dos, todo list, to do list, todo item, todo for*, open todo*, \
        remaining, *remaining work*, *remaining task*, *remaining step*, *remaining item*, *remaining todo*, \
        remaining phase*, what is still*, what's still*, what's remaining*, what's pending*, what's open*, \
        what is open*, *follow up work*, known follow ups, *明天从哪*, 剩下*, 还需要*, 还没做*, remaining to*, \
        remaining for*, remaining before*, *work remaining*, tasks remaining, known remaining, *what remains*, \
        *what's left*, *what is left*, *left to do*, *still to do*, *still to be done*, still open, still needed, \
        still pending, what still needs*, what needs to be done*, what needs doing*, what needs to happen*, \
        what to do, things to do*, to be done, pending, *pending task*, *pending work*, pending item*, \
        pending action*, pending step*, work pending, outstanding, outstanding work*, outstanding task*, \
        outstanding item*, open work*, open task*, open item*, open action*, open thread*, open loop*, loose ends*, \
        unfinished, unfinished work*, unfinished task*, unfinished item*, incomplete work, follow up, follow ups, \
        followup, follow up task*, follow up item*, follow up action*, action plan, action required*, \
        actions needed, priorities, order of work, first steps*, upcoming, upcoming work*, upcoming task*, \
        task list, your task, your job, your work, your assignment, *to do list*, remaining issue*, open step*, \
        open follow up*, outstanding action*, *what to do*, what to build*, *need to do*, *needs to be done*, \
        план работ*, план работы*, план действий*, *next phase*, *next milestone*, next sprint*, next slice*, \
        next patch*, next feature*, next iteration*, next stage*, next pass*, next round*, next target*, \
        next focus*, next experiment*, next pr, next change*, next improvement*, next direction*, next batch*, \
        next checkpoint*, next plan*, next agent*, next session*, next development*, next implementation*, \
        next week, tomorrow, for tomorrow, when you resume*, when resuming*, on resume, if you pick this up*, \
        picking up*, offene aufgaben*, offene punkte*, offen, noch offen*, was noch fehlt*, *noch zu tun*, \
        zu erledigen, à faire, *reste à faire*, ce qui reste*, ce qu'il reste*, tâches restantes*, travail restant, \
        la suite, pendiente*, *tareas pendientes*, trabajo pendiente*, por hacer, qué falta*, lo que falta*, \
        *pendência*, pendente, tarefas pendentes*, o que falta*, a fazer, da fare, cose da fare*, cosa manca*, \
        te doen, nog te doen*, att göra, do zrobienia*, yapılacaklar*, kalan işler*, *belum dikerjakan*, \
        việc cần làm*, việc còn lại*, *что осталось*, первые шаги*, осталось*, *нужно сделать*, *надо сделать*, \
        открытые задачи*, оставшиеся задачи*, *待办*, *待辦*, *待完成*, *未完成*, *剩余工作*, *剩余任务*, 待处理*, \
        待處理*, 待做*, 后续工作*, 后续任务*, 后续计划*, 后续建议*, 後續工作*, 後續建議*, 下次*, 下一阶段*, \
        下一階段*, 下一轮*, *残タスク*, *残作業*, *残課題*, *残りの*, 残っている*, *未完了*, やること*, 次回*, \
        次のセッション*, 今後のタスク*, *남은 작업*, *남은 일*, *남은 과제*, *남은 것*, 할 일*, *해야 할*, *미완료*, \
        다음*, 下一次*, 下一棒*, 下一个会话*, 下个会话*, 下一個 session*, 下一个 session*, *implementation order*, \
        *còn lại*, *cần làm*, *belum selesai*, teendők*, co zbývá*, *noch tun*, *zu tun*, *continuation point*, \
        by priority*, in priority order, 按优先级*, 按優先級*, 優先度順, 우선순위 순*, por prioridad*, por prioridade*, \
        par priorité*, nach priorität*, по приоритету*, *仍待*, *やるべき*"),
    (NextAction, Fallback, "plan, task state, *backlog*, *roadmap*, future improvement*, future enhancement*, \
        future plan*, *not done*, *not finished*, queue, work queue, priority, left to build*, still to build*, \
        enhancements, implementation plan, work plan, *to fix*, *to implement*, *em aberto*, *доработки*, *бэклог*, \
        not yet implemented*, not yet built*, what's not done*, what is not done*, what's missing*, \
        *where we left off*, *where i left off*, where we stopped*, where i stopped*, how to resume*, \
        how to continue*, how to pick up*, to resume*, to continue*, resume, resuming*, resume instructions, \
        resume prompt*, resume flow, resume checklist, continuation, start here*, where to start*, \
        *for next session*, ausblick, onde paramos, nerede kaldık, план, планы, task priority*, *execution order*, \
        *build order*, *priority order*, *to pick up*, *next*, *remaining*, *todo*, *follow up*, *follow ups*, \
        *followup*, \
        *outstanding*, *unfinished*, pending*, *not yet done*, *not started*, *still need*, *still open*, \
        *still missing*, *left over*, *needs doing*, *to be done*, open, open issue*, open problem*, open bug*, \
        open point*, unresolved*, planned*, not built*, not implemented*, what's not built*, incomplete*, \
        *future work*, *future idea*, future*, improvements, *to finish*, *to complete*, waiting on*, waiting for*, \
        before launch*, before going live*, *nächste*, *offene*, *prochaine*, *restant*, *siguiente*, *próximo*, \
        *próxima*, *pendiente*, *pendente*, *prossimi*, *volgende*, *następne*, *dalsze*, *sonraki*, *kalan*, \
        *selanjutnya*, *berikutnya*, *tiếp theo*, *следующее*, *следующие*, *следующий*, *следующая*, *дальше*, \
        *осталось*, *не сделано*, *не доделано*, *a seguir*, *à suivre*, *ensuite*, *הבא*, *הבאים*, *القادمة*, \
        *التالية*, *доделать*, *后续*, *後續*, *剩余*, *剩餘*, *遗留*, *继续做*, *繼續做*, *待解决*, *未解决*, \
        *待实现*, *待开发*, 尚未*, *今後*, 次の*, 次に*, *未解決*, *未対応*, *未実装*, *未着手*, *향후*, *앞으로*, \
        *다음*, *남은*, *미해결*, *work order*, *order of attack*, order, \
        *dependency order*, *fix order*, *task order*, *work package*, *must fix*, *built yet*, *done yet*, \
        *implemented yet*, *started yet*, *hasn't been*, *isn't done*, *isn't built*, missing, missing feature*, \
        missing piece*, *assigned to you*, *for you*, *from you*, mangler, saknas, *fehlt*, *manque*, *manca*, \
        *ontbreekt*, open punten*, werkpakket~, arbeitspaket~, 待*, *该做*, *該做*, *要做*, *先做*, *優先事項*, \
        *优先事项*, *해야*, *yet to*, *still to*, *to do*, *remains*, *needs to*, *should do*, *must do*, \
        *to tackle*, *to work on*, *open work*, *open item*, *open task*, *open thread*, *loose end*, *punch list*, \
        *pick up*, *picking up*, *picks up*, *left off*, *take over*, *taking over*, *way forward*, *path forward*, \
        *going forward*, *moving forward*, *is missing*, *is left*, *work left*, *are left*, *not implemented*, \
        *not built*, *user action*, *owner action*, *manual action*, *human action*, *required action*, \
        *action required*, *action needed*, *未来计划*, *未來計畫*, *计划*, *待補*, *待补*, *未做*, *没做*, *沒做*, \
        *续做*, *残り*, *残件*, *再開*, *할 일*, *잔여*, *예정*, *미진행*, \
        first session*, first work session*, first day*, first week*, nächst~, naechst~, ausstehend~, verbleibend~, \
        prochain~, restant~, reprendre~, siguient~, próxim~, pendient~, pendênc~, retom~, falta~, prossim~, \
        rimanent~, riprend~, openstaand~, återstå~, następn~, pozostał~, następuj~, следующ~, дальнейш~, оставш~, \
        остал~, продолж~, незаверш~, наступн~, залиш~, what to*, plan for*, plan para*, plan pour*, \
        plano para*, later, for later, para después*, para depois*, para retomar*, para continuar*, \
        cómo continuar*, como continuar*, cómo seguir*, pour reprendre*, pour continuer*, *plus tard*, *für später*, \
        weitermach~, weiterarbeit~, wiedereinst~, *下一*, *接续*, *接續*, 接手步骤*, 接手步驟*, *如何继续*, \
        *如何繼續*, *続き*, *이어서*, *이어받*, *재개*, *후속*, *chưa làm*, *chưa xong*, *tồn đọng*, yapılacak~, \
        ขั้นตอนถัดไป~, ขั้นตอนต่อไป~, สิ่งที่ต้องทำ~, สิ่งที่ควรทำ~, งานที่เหลือ~, งานถัดไป~, งานค้าง~, งานที่ค้าง~, *المتبقي*, *المتبقية*, \
        *优化路线*, *路线图*, *路線圖*, *优化方向*, *改进方向*, *改进建议*, *尚未实现*, *尚未开始*, *尚未做*, *续接*, \
        *仍需*, *还差*, *ロードマップ*, *要対応*, *로드맵*, *미완*, *hoja de ruta*, *feuille de route*, \
        *дорожная карта*, queued"),
    (NextAction, LastResort, "ideas, parked*, in progress, work in progress, in flight, recommendation, \
        checklist, *pending*, *resume*, *resuming*, *continuing*, *continuation*, *upcoming*, *planned*, \
        *priorities*, *go live*, *going live*, *before launch*, *before release*, *before shipping*, *housekeeping*, \
        *to decide*, *to investigate*, *awaiting*, *blocked on*, *waiting on*, *needs work*, \
        *needs attention*, needs*, esperando*, aguardando*, *建议*, *建議*, *继续*, *繼續*, *課題*, *과제*, \
        step, implementation step*, work item*, action, milestone, what now, gap, known gap*, *open issue*, \
        schritte, étapes, pasos, passos, шаги, задачи, *的任务*, *的任務*, 步骤, 步驟, 手順, *פתוח*, *נשאר*, *המשך*, \
        necessidade*, necesidades*, *接手*, *deferred*, *priority for*, not yet*, *予定*, *예정*, *계획*"),

    (Objective, Primary, "objective, goal, goal of*, goal in*, goal for*, objective of*, session goal, \
        session objective, aim, purpose, mission, intent, task, task overview, task description, task summary, \
        request, user request, user intent, user goal, user's goal, user objective, end goal, problem statement, \
        ask,         what we're trying to*, what we are trying to*, what i was asked*, what the user wants*, ziel, ziele, \
        zielsetzung, projektziel, aufgabe, auftrag, objectif, but, objetivo, objetivo del*, objetivo do*, \
        objetivo da*, obiettivo, obiettivi, doel, mål, cel, amaç, hedef, tujuan, mục tiêu, цель, цели, цель проекта, \
        задача, мета, 目标, 目標, 目的, 项目目标, 專案目標, 任务目标, 当前目标, 当前任务, 任务, ゴール, \
        プロジェクトの目的, 목표, 목적, 프로젝트 목표, 작업 목표"),
    (Objective, Fallback, "overview, summary, context, background, problem, focus, vision, product vision, tl dr, \
        tldr, what this is*, what it is, what is this*, what this app is, what this product is, what this repo is, \
        what it does, what we're building*, what we are building*, überblick, kontext, projektidee, contexte, \
        contexto, resumen, visão geral, o que é*, контекст*, о проекте, 项目概述, 项目简介, 项目概况, 项目是什么, \
        概述, 背景, 專案概述, 概要, プロジェクト概要, 개요, 프로젝트 개요"),

    (CurrentState, Primary, "state, status, progress, current work, state of*, state as of*, status as of*, \
        where things stand*, where we are*, what works*, what was done*, what's done, what we did*, done, completed, \
        work completed*, completed work, accomplished, accomplishments, what was accomplished*, aktueller stand, \
        stand, état actuel, état, estado actual, estado atual, estado, stato attuale, huidige status, \
        текущее состояние*, текущий статус*, что сделано*, 当前状态*, 当前进度*, 目前狀態*, 已完成*, 現在の状態*, \
        現在の状況*, 現状, 현재 상태*, 현재 상황*, 진행 상황*"),

    (Decisions, Primary, "decision, decisions made*, decisions taken*, decisions already*, decisions confirmed*, \
        decisions locked*, decisions so far, decision log, decision record, *design decision*, *technical decision*, \
        *architecture decision*, *architectural decision*, product decision*, locked decision*, settled decision*, \
        design choices, decided, rationale, entscheidung, *entscheidungen*, décisions prises*, *decisiones*, \
        *decisões*, *decisioni*, beslissingen, decyzje*, *kararlar*, keputusan*, решения, *принятые решения*, \
        *ключевые решения*, *决策*, *決策*, 关键决定*, *決定事項*, *設計判断*, *결정 사항*, *주요 결정*, \
        *설계 결정*"),

    (Constraints, Primary, "*constraint*, *invariant*, *guardrail*, restriction, rule, ground rules*, hard rules*, \
        standing rules*, working rules*, workflow rules*, process rules*, golden rules*, user rules*, rules to*, \
        rules for*, rules you*, rules that*, non negotiable*, non goal, out of scope, boundaries, do not, don't, \
        don'ts, do not do*, don't do*, *do not touch*, *don't touch*, do not change*, don't change*, do not break*, \
        don't break*, do not modify*, never do*, *must not*, what not to*, things not to*, things to avoid, \
        user preferences, preferences, standing instructions, working agreements, einschränkungen, randbedingungen, \
        vorgaben, regeln, *contrainte*, règles*, *restricciones*, reglas*, *restrições*, regras*, vincoli, regole*, \
        beperkingen, ograniczenia, zasady*, *kurallar*, ограничения, правила*, *не трогать*, чего не делать*, \
        *约束*, *約束條件*, *不要做*, *红线*, *铁律*, *禁止事項*, *禁止事项*, *制約*, ルール, *やってはいけない*, \
        *제약*, 규칙, *금지 사항*, *하지 말*"),

    (Verification, Primary, "verification, verification command*, verification status, validation, how to verify*, \
        how to validate*, how to test*, test results, test status, verifikation, verificación, verificação, проверка, \
        验证, 驗證, 検証, 動作確認, 검증"),
    (Verification, Secondary, "tests, testing, checks, verified, тесты, 测试, テスト, 테스트"),

    (DeadEnds, Primary, "*dead end*, deadend, *failed approach*, *failed approaches*, *failed attempt*, \
        failed experiment*, *didn't work*, *did not work*, what failed*, what has failed*, what was tried*, \
        what we tried*, what i tried*, what's been tried*, what has been tried*, things tried*, things we tried*, \
        already tried*, tried, approaches tried*, attempted approaches*, attempted fixes*, rejected approaches*, \
        rejected alternatives*, rejected ideas*, abandoned approaches*, *ruled out*, *do not retry*, *don't retry*, \
        do not repeat*, don't repeat*, sackgasse, sackgassen, *nicht funktioniert*, impasse, fausses pistes, \
        *n'a pas marché*, *n'a pas fonctionné*, callejones sin salida, intentos fallidos*, *no funcionó*, \
        becos sem saída, *não funcionou*, vicoli ciechi, тупики, *не сработало*, *失败的尝试*, *失败尝试*, \
        *失败方案*, *弯路*, *死胡同*, *失敗したアプローチ*, *うまくいかなかった*, *試したこと*, *실패한 시도*, \
        *실패한 접근*"),

    (OpenQuestions, Primary, "*open question*, question, questions for*, questions to*, *unresolved question*, \
        *unanswered question*, *outstanding question*, *pending question*, remaining question*, open decision*, \
        pending decision*, decisions waiting*, decisions awaiting*, decisions needed*, decisions pending*, \
        decisions to make*, unknowns, *offene fragen*, *questions ouvertes*, *questions en suspens*, \
        *preguntas abiertas*, preguntas pendientes*, dudas*, *perguntas em aberto*, *questões em aberto*, \
        *domande aperte*, open vragen, otwarte pytania, açık sorular, *открытые вопросы*, *відкриті питання*, \
        *待确认*, *待確認*, *开放问题*, *未决问题*, *待决*, *未解決の質問*, *未決事項*, 要確認*, *미해결 질문*, \
        *열린 질문*, 확인 필요*"),
];

/// A segment that contains one of these names no section by a [`Fallback`] name, despite its "next" or "todo".
const EXCLUDED_PHRASES: &str = "next gen, next generation, next js, next auth, next intl, next app, next config, \
    next router, next image, next upgrade, next migration, next build, next branch, next page, next button, \
    next document, next reading, next version, to next, next to, todo app, todo api, todo component, todo model, \
    todo feature, todo list, not to do, resume parser, resume upload, resume builder, resume page, pending state, \
    pending statu, what to know, what to expect, what to avoid, what to read, what to watch, what to keep, \
    下 一 代, 下 一 页, 下 一 頁, 手 続 き, 强 烈 建 议, deferred rendering, deferred loading";

/// Words that do not change which section a title names.
const QUALIFIERS: &str = "the a an my our this some key main primary overall original current active important \
    critical immediate immediately exact concrete specific recommended suggested proposed possible potential optional \
    likely logical natural obvious sensible best safe smallest single very top major prioritized prioritised ordered \
    revised updated other additional project high level wichtige empfohlene mögliche ключевые важные";

/// A title with one of these words describes a past state.
const OBSOLETE_MARKERS: [&str; 10] =
    ["superseded", "obsolete", "outdated", "historical", "archived", "archive", "previou", "earlier", "old", "prior"];
/// A title that ends in one of these segments describes finished work.
const COMPLETED_MARKERS: [&str; 5] = ["done", "all done", "completed", "resolved", "answered"];

const SEGMENT_SEPARATORS: &str = ":/&+,;|()[]—–→·：（）【】「」、，・／";
const CONJUNCTIONS: [&str; 10] = [" - ", " -- ", ". ", " and ", " vs ", " und ", " et ", " и ", "与", "및"];
const CJK_NUMERALS: &str = "一二三四五六七八九十";
const MAX_TITLE_BYTES: usize = 200;
const MAX_NAME_WORD_COUNT: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchExtent {
    Whole,
    Prefix,
    /// The first and the last word of the segment.
    Split,
    Anywhere,
}

/// The section that one segment of a title names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameMatch {
    pub section: Section,
    pub rank: NameRank,
}

#[derive(Default)]
pub struct TitleClassification {
    pub matches: Vec<NameMatch>,
    /// Whether the title is one name and nothing else.
    pub is_exact: bool,
    /// Whether the first segment begins with a name.
    pub starts_with_name: bool,
    /// Whether a name has other words inside it.
    pub has_split_name: bool,
    /// Whether the title marks its content as superseded or finished.
    pub is_obsolete: bool,
}

static QUALIFIER_SET: LazyLock<HashSet<String>> =
    LazyLock::new(|| QUALIFIERS.split_whitespace().flat_map(split_words).collect());

static SECTION_NAME_INDEX: LazyLock<HashMap<String, Vec<(MatchExtent, NameMatch)>>> = LazyLock::new(|| {
    let mut index: HashMap<String, Vec<_>> = HashMap::default();
    for &(section, rank, patterns) in SECTION_NAMES {
        for pattern in patterns.split(',').map(str::trim) {
            if pattern.ends_with('~') {
                continue;
            }
            let extent = match (pattern.starts_with('*'), pattern.ends_with('*')) {
                (true, _) => MatchExtent::Anywhere,
                (false, true) => MatchExtent::Prefix,
                (false, false) => MatchExtent::Whole,
            };
            index.entry(normalize_text(pattern)).or_default().push((extent, NameMatch { section, rank }));
        }
    }
    index
});

static STEMS: LazyLock<Vec<(String, NameMatch)>> = LazyLock::new(|| {
    let rows = SECTION_NAMES.iter().flat_map(|&(section, rank, patterns)| {
        let stems = patterns.split(',').filter(|pattern| pattern.ends_with('~'));
        stems.map(move |stem| (normalize_text(stem), NameMatch { section, rank }))
    });
    rows.collect()
});

/// Looks up each segment of `title`: "Known issues / Next steps (Monday)" has three.
pub fn classify_title(title: &str) -> TitleClassification {
    let title = &title[..title.floor_char_boundary(MAX_TITLE_BYTES)];
    // Code spans hold identifiers, such as `next` or `todo.rs`.
    let prose = title.split('`').step_by(2).collect::<Vec<_>>().join(" code ").to_lowercase().replace("(s)", "");
    let prose = CONJUNCTIONS.iter().fold(prose, |prose, conjunction| prose.replace(conjunction, "|"));
    // Each segment, and whether it is in parentheses.
    let mut segments = Vec::new();
    let mut is_parenthesized = false;
    for piece in prose.split_inclusive(|character| SEGMENT_SEPARATORS.contains(character)) {
        let segment = normalize_text(piece);
        if segment.contains(|character: char| character.is_alphabetic() && !CJK_NUMERALS.contains(character)) {
            segments.push((segment, is_parenthesized && !segments.is_empty()));
        }
        is_parenthesized = piece.ends_with(['(', '（']) || (is_parenthesized && !piece.ends_with([')', '）']));
    }

    let mut words = segments.iter().flat_map(|(segment, _)| segment.split(' '));
    let is_obsolete = words.any(|word| OBSOLETE_MARKERS.contains(&word))
        || matches!(&segments[..], [_, .., (last_segment, _)] if COMPLETED_MARKERS.contains(&last_segment.as_str()));
    let mut classification = TitleClassification { is_obsolete, ..TitleClassification::default() };
    for (index, (segment, is_parenthesized)) in segments.iter().enumerate() {
        let Some((extent, mut name)) = find_name(segment) else { continue };
        // In "Status: not started", the text after the colon is the status.
        let is_value = index > 0 && classification.starts_with_name && title.trim_end_matches([':', '*']).contains(':');
        if *is_parenthesized || is_value {
            let Some(rank) = name.rank.demote() else { continue };
            name.rank = rank;
        }
        classification.is_exact = segments.len() == 1 && extent == MatchExtent::Whole;
        classification.starts_with_name |= index == 0 && extent <= MatchExtent::Split;
        classification.has_split_name |= extent == MatchExtent::Split;
        match classification.matches.iter_mut().find(|other| other.section == name.section) {
            Some(other) => other.rank = other.rank.min(name.rank),
            None => classification.matches.push(name),
        }
    }
    classification
}

/// The leftmost name in a normalized segment, and among those the longest. A fallback name yields to any other.
fn find_name(segment: &str) -> Option<(MatchExtent, NameMatch)> {
    let word_end_offsets: Vec<_> =
        segment.match_indices(' ').map(|(offset, _)| offset).chain([segment.len()]).collect();
    let split_name = find_split_name(segment).map(|name| (MatchExtent::Split, name));
    let mut fallbacks = Vec::new();
    for index in 0..word_end_offsets.len() {
        let start = index.checked_sub(1).map_or(0, |previous_index| word_end_offsets[previous_index] + 1);
        for &end in word_end_offsets[index..].iter().take(MAX_NAME_WORD_COUNT).rev() {
            let extent = match (start == 0, end == segment.len()) {
                (true, true) => MatchExtent::Whole,
                (true, false) => MatchExtent::Prefix,
                (false, _) => MatchExtent::Anywhere,
            };
            let entries = SECTION_NAME_INDEX.get(&segment[start..end]).into_iter().flatten();
            for &(_, name) in entries.filter(|(max_extent, _)| extent <= *max_extent) {
                if name.rank < Fallback {
                    let is_better =
                        |(_, other): &(MatchExtent, NameMatch)| other.section == name.section && other.rank < name.rank;
                    return Some((extent, split_name.filter(is_better).map_or(name, |(_, other)| other)));
                }
                fallbacks.push((extent, name));
            }
        }
        let stems = STEMS.iter().filter(|(stem, _)| segment[start..].starts_with(stem));
        fallbacks.extend(
            stems.map(|&(_, name)| (if start == 0 { MatchExtent::Prefix } else { MatchExtent::Anywhere }, name)),
        );
    }
    if split_name.is_some() {
        return split_name;
    }
    fallbacks.into_iter().min_by_key(|(_, name)| name.rank).filter(|_| {
        let padded_segment = format!(" {segment} ");
        !EXCLUDED_PHRASES.split(',').any(|phrase| padded_segment.contains(&format!(" {} ", phrase.trim())))
    })
}

/// A two-word name of the Next Action around up to three other words, as in "Remaining front-end tasks".
fn find_split_name(segment: &str) -> Option<NameMatch> {
    let words: Vec<_> = segment.split(' ').collect();
    let [first, inner @ .., last_segment] = &words[..] else { return None };
    let entries = SECTION_NAME_INDEX.get(&format!("{first} {last_segment}")).filter(|_| inner.len() <= 3)?;
    entries.iter().map(|&(_, name)| name).find(|name| name.section == NextAction && name.rank < Fallback)
}

/// Returns the words of `text` joined by spaces, without qualifiers and numbers. One trailing number is kept, since
/// "Task 2" is an item and not a section.
fn normalize_text(text: &str) -> String {
    let is_number = |word: &String| word.starts_with(char::is_numeric);
    let mut words = split_words(text);
    let has_item_number = matches!(&words[..], [.., word, number] if !is_number(word) && is_number(number));
    let item_number = words.pop_if(|_| has_item_number);
    words.retain(|word| !is_number(word) && !QUALIFIER_SET.contains(word));
    words.extend(item_number);
    words.join(" ")
}

/// Splits `text` into lowercase words without accents, apostrophes or a plural `s`. Each CJK character is one word, and
/// a dot before a letter is part of its word ("next.js").
fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut is_in_word = false;
    let mut characters = text.chars().flat_map(char::to_lowercase).map(remove_accent).peekable();
    while let Some(character) = characters.next() {
        let is_cjk = matches!(character, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
        let is_inner_dot = character == '.'
            && is_in_word
            && characters.peek().is_some_and(char::is_ascii_alphabetic)
            && words.last().is_some_and(|word: &String| word.starts_with(char::is_alphabetic));
        match words.last_mut() {
            _ if matches!(character, '\'' | '’' | '\u{300}'..='\u{36f}') => {}
            _ if !character.is_alphanumeric() && !is_inner_dot || character == 'ℹ' => is_in_word = false,
            Some(word) if is_in_word && !is_cjk => word.push(character),
            _ => {
                words.push(character.to_string());
                is_in_word = !is_cjk;
            }
        }
    }
    for word in words.iter_mut().filter(|word| word.len() > 3 && word.ends_with('s')) {
        word.pop();
    }
    words
}

fn remove_accent(character: char) -> char {
    match character {
        'à'..='å' | 'ą' => 'a',
        'ç' | 'ć' | 'č' => 'c',
        'è'..='ë' | 'ę' | 'ě' => 'e',
        'ì'..='ï' | 'ı' => 'i',
        'ñ' | 'ń' => 'n',
        'ò'..='ö' | 'ő' => 'o',
        'ś' | 'š' | 'ş' | 'ș' => 's',
        'ù'..='ü' => 'u',
        'ё' => 'е',
        _ => character,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_in_the_table_resolves_to_its_section() {
        for &(section, _, patterns) in SECTION_NAMES {
            for pattern in patterns.split(',') {
                let matches = classify_title(&pattern.replace(['*', '~'], "")).matches;
                assert!(matches.iter().any(|name| name.section == section), "{pattern}: {matches:?}");
            }
        }
    }
}
