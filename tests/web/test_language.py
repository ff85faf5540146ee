import re
from pathlib import Path

import leafscope.web
from leafscope.survey.report import headline
from leafscope.survey.results import SurveyResult
from leafscope.web.language import chinese, message


def test_every_phrase_has_its_chinese_with_the_same_blanks():
    templates = Path(leafscope.web.__file__).with_name("templates").rglob("*.html")
    text = "".join(template.read_text(encoding="utf-8") for template in templates)
    phrases = chinese()["phrases"]
    assert {match[2] for match in re.finditer(r"""\b_\((["'])(.+?)\1[,)]""", text)} == set(phrases)
    for english, translation in phrases.items():
        assert set(re.findall("{.*?}", english)) == set(re.findall("{.*?}", translation))


def test_every_translated_message_is_still_one_that_is_said():
    files = Path(leafscope.__file__).parent.rglob("*.py")
    words = set(re.findall("[A-Za-z]+", " ".join(f.read_text(encoding="utf-8") for f in files)))
    for english in chinese()["messages"]:
        assert set(re.findall("[A-Za-z]+", english)) <= words, english
        assert message("zh", english.replace("{}", "7")) != english.replace("{}", "7")


def test_the_jobs_messages_are_translated_and_names_in_them_are_not():
    assert message("zh", headline(SurveyResult([], [], [], []))) == "没有密度，因此无法判定。"
    assert message("zh", "Pick time unknown {0} first.") == "先采 time unknown {0}。"
    assert message("zh", "Something new.") == "Something new."
