// Words that say little about the topic of a request, whatever their frequency in one wiki or history. Document
// frequencies cannot identify them: a small corpus has too few documents, and commit messages seldom say "please".
// This file has no imports, so that a hook can load it without the analyzer.

/**
 * Normalized as by `foldCaseAndDiacritics`. Stop words are indexed, but scored only if the query has no other words.
 */
export const STOP_WORDS: Record<string, string> = {
  english: `a about am an and any are as at be been being but by can could did do does for from had has have he her his
    how i if in into is it its me my of on or our s she should so t than that the their them then there these they this
    those to us was we were what when where which who whom whose why will with would you your`,
  russian: `а бы был была были было быть в во вы где да для до его ее если же за зачем и из или им их к как какая какие
    каким каких какое какой каком какого какую когда кто ли мы на о об он она они оно от по почему при с сколько со так
    то у чем что чтобы это этот я`,
  german:
    `als am an auf aus bei das dass dem den der des die ein eine einem einen einer eines er es fur hat hatte ich im
    in ist mit oder sich sie sind und vom von wann war waren warum was welche welchem welchen welcher welches wer werden
    wie wir wird wo wurde wurden zu zum zur`,
  french: `a au aux avec ce comment d dans de des du elle en est et il l la le les nous on ou par pour pourquoi qu quand
    que quel quelle qui se sont sur un une`,
  spanish: `a al como con cual cuando de del donde el en es la las lo los o para por que quien se son su un una y`,
};

/** Function words and conversational words, in addition to the stop words of a search. */
export const FUNCTION_WORDS = `
  above actually after again against ahead all almost already also although always another anything anyway anywhere
  around away back because before below between both cannot d didn doesn don down during each either else enough even
  ever every everything everywhere few hello here hi however instead isn just later less let like ll m many may maybe
  might more most much must myself need neither never no nobody none nor not nothing now obviously off often ok okay
  once one only onto other out over own per perhaps please probably quite rather re really same several shall since
  some somehow someone something sometimes soon still such sure thank though through thus too under unless until up
  upon ve very via want well whatever whenever whether while within without won yes yet
  без более бы вот все всё давай еще ещё или как мне может можно надо не нет нужно пожалуйста так там тоже только тут уже`;

/** The most frequent English content words, and the words of any programming task. */
export const GENERIC_WORDS = `
  able add ago answer ask bad begin best better big bit bottom break bring broken call care case cause change check
  clean clear close come compare complete continue correct create current day describe description detail difference
  different done easy end example exist expect explain fail failure figure find fine finish first five follow four
  get give go going good got great happen hard help idea improve include issue keep kind know large last latest learn
  leave list little long look lot made make mean minute miss month move name new next number old open overview part
  people place plan possible problem proper put question read reason remove replace report result right run say second
  see seem send set short show side simple simpler small smaller start stay step stop suggest summarize summary support
  take talk team tell ten thing think three time today top try turn two understand use way week work write wrong year
  yesterday
  app behavior behaviour branch bug build bump changelog class cleanup code comment commit debug delete dependency dev
  diff directory doc docstring documentation edit error feature file fix folder format function git helper implement
  import input install line lint linter local log logic machine main merge message method minor module output pass
  patch pr print project pull push readme rebase refactor rename repo repository request resolve revert review script
  source task test todo tool type typo undo unit unused update upgrade user value variable version warning
  добавь исправь код коммит напиши объясни ошибка почини проверь сделай тест файл функция`;
